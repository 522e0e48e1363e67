"""The steps of a recipe, from records to rows that can be measured."""
