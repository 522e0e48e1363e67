"""Place new rows among clustered ones, and save what that takes."""
