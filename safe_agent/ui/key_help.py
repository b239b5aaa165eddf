"""The keys, as `/help` lists them."""

KEYS = (
    ("Key", "What it does"),
    ("enter", "Send. During a turn it steers the agent at its next step"),
    ("ctrl+j, shift+enter", "New line"),
    ("esc", "Interrupt, and return queued input to the draft"),
    ("shift+tab, ctrl+shift+m", "Next permission mode"),
    ("tab", "Complete a command or an @file"),
    ("up, down, ctrl+r", "Earlier prompts, and a search of them"),
    ("ctrl+g", "Edit the draft in $EDITOR"),
    ("ctrl+o, click", "Expand or fold output and reasoning"),
    ("pgup, pgdn, wheel", "Scroll. end follows the conversation again"),
    ("drag", "Select and copy"),
    ("ctrl+c", "Interrupt, or clear the draft; twice quits"),
    ("ctrl+d, ctrl+z", "Quit when the draft is empty; suspend"),
)
