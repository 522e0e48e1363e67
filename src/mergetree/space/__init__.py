"""Check, scale and wrap the input as a space. Nothing below checks it again."""
