"""Game bots that play well and move like people."""

import os

os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"  # or pygame prints a greeting when it is imported
