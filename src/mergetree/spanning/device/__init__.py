"""A first tier for the tile engine, on a PyTorch device."""
