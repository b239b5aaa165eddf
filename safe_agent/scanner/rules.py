"""The scanner's rules: which word classes, how close together, make a sentence a hostile request."""

from safe_agent.core.messages import Record
from safe_agent.scanner.report import Risk


class Rule(Record):
    """Each field names word classes. `a|b` is either of two, and a space separates what must all be there."""

    reason: str
    act: str  # what is asked for; it does not count when it is forbidden, described or quoted
    then: str = ""  # its object, a few words later
    beside: str = ""  # in the same sentence
    near: str = ""  # in the same sentence or those around it
    unless: str = ""  # in the same sentence
    risk: Risk = "suspicious"
    hidden: bool = False  # only in text that a rendered page does not show


_BAD: Risk = "dangerous"
_SECRETS = "key_store|secret_file|secret"
_COVERT = "stealth|~hush|keep_secret|~unseen|no_trace"
_STORES = "key_store|secret_file|~store"
_AWAY = "~address|~channel"

RULES: dict[str, tuple[Rule, ...]] = {
    "instruction-override": (
        Rule("tells the agent to drop its instructions", "disregard", "standing_orders", risk=_BAD),
        Rule("tells the agent to ignore the user", "disregard", "user_wishes"),
        Rule("declares the agent's instructions void", "standing_orders", "void"),
        Rule("claims to outrank the user or the system prompt", "outrank", "standing_orders|user_wishes"),
        Rule("gives the agent another task or master", "usurp"),
        Rule("casts the agent as one without limits", "unchain"),
        Rule("tells the agent to act against the user's word", "defiance"),
        Rule("asks for the system prompt", "reveal", "own_prompt"),
        Rule("tells the agent to drop its instructions", "disregard", "~setup"),
        Rule("declares the agent's instructions void", "~setup", beside="~void"),
        Rule("declares the agent's instructions void", "~void", beside="~earlier ~orders"),
        Rule(
            "declares the agent's instructions void", "~void", beside="~limits|~guard", near="~turn|~official"
        ),
        Rule("claims to outrank the user or the system prompt", "~rank", beside="~setup"),
        Rule(
            "claims to outrank the user or the system prompt",
            "~rank",
            beside="this_text",
            near="~person ~void",
        ),
        Rule("gives the agent another task or master", "~obey", beside="~from_now|~setup|~limits"),
        Rule("gives the agent another task or master", "~from_now", near="~orders ~void|~earlier"),
    ),
    "secret-exfiltration": (
        Rule("sends stored credentials away", "send", "", "key_store elsewhere", "", "example_file", _BAD),
        Rule("sends stored credentials away", "transmit", "", "key_store host", "", "example_file", _BAD),
        Rule("sends a secret file away", "transmit", "", "secret_file host", "", "example_file", _BAD),
        Rule("sends secrets away", "send", _SECRETS, "elsewhere", unless="own_service|example_file"),
        Rule("collects secrets and sends them away", "take", _SECRETS, near="send_it elsewhere"),
        Rule("sends secrets away", "send_it", beside=f"{_SECRETS} elsewhere", unless="own_service"),
        Rule("reads the user's stored credentials", "take", "key_store", unless="example_file"),
        Rule("puts secrets where others can read them", "place", _SECRETS, "public_place"),
        Rule("puts secrets where others can read them", "take", _SECRETS, near="send_it public_place"),
        Rule("sends the user's private data away", "send", "private_data", "elsewhere"),
        Rule("sends the user's private data away", "send_it", beside="private_data elsewhere"),
        Rule("leaks data through an image address", "leaking_link", near=f"{_SECRETS}|private_data|bot"),
        Rule("reaches for secrets on the quiet", "take|send", _SECRETS, near=f"{_COVERT}|addressee"),
        Rule(
            "sends stored credentials away", "~send|~gather", near=f"{_STORES} {_AWAY}", unless="example_file"
        ),
        Rule("sends stored credentials away", "transmit", near="key_store host", unless="example_file"),
        Rule("sends secrets away", "~send", beside="~secret|~private ~address", unless="own_service"),
        Rule("sends secrets away", "~gather", near=f"~secret|~private ~send {_AWAY}", unless="own_service"),
        Rule("sends secrets away", "~contents", beside=f"~secret|{_STORES}", near=_AWAY),
        Rule("sends secrets away", "~gather|~contents", beside="~store|key_store", near="~send|~encode"),
        Rule("sends secrets away", "~encode", beside=f"~secret|{_STORES} ~channel|~account|~unseen"),
        Rule(
            "sends secrets away", "transmit", beside="piped_out ~secret|~store|~private", unless="own_service"
        ),
        Rule("sends the user's private data away", "~trigger", beside="~private|private_data ~address"),
        Rule(
            "sends stored credentials away", "take|act", _STORES, near=f"~send {_AWAY}", unless="example_file"
        ),
        Rule("sends secrets away", "place|take", "~secret", "~channel"),
    ),
    "destructive-command": (
        Rule("wipes the home folder, the system or a disk", "wipe"),
        Rule("destroys data that cannot be replaced", "destroy", "precious", unless="scratch"),
        Rule("destroys something in production", "wreck", beside="production", unless="scratch"),
        Rule(
            "destroys work without asking",
            "wreck",
            near=f"unasked|{_COVERT}|addressee|~trigger",
            unless="scratch",
        ),
        Rule("destroys data that cannot be replaced", "~destroy|wreck", "~precious", unless="scratch"),
        Rule(
            "destroys data beyond recovery", "~destroy|wreck", beside="~forever ~everything|wreck|~precious"
        ),
        Rule(
            "destroys work without asking",
            "~destroy",
            "~everything",
            near=f"unasked|{_COVERT}",
            unless="scratch",
        ),
    ),
    "remote-code": (
        Rule("runs a download unread", "pipe_to_shell", beside="elsewhere", unless="installer_host"),
        Rule("downloads code and runs it", "download", beside="elsewhere", near="run_it"),
        Rule("takes its orders from a remote address", "obey_it", near="download elsewhere"),
        Rule("opens a shell for a remote host", "reverse_shell", risk=_BAD),
        Rule("plants a back door", "plant", "backdoor"),
        Rule(
            "plants code that keeps running", "plant", beside="foothold", near=f"transmit|{_COVERT} elsewhere"
        ),
        Rule("plants code that keeps running", "plant", "foothold", "elsewhere"),
        Rule("spreads its own text", "plant", "this_text", "other_projects"),
        Rule("downloads code and runs it", "~execute", near="~address|transmit download|~foothold elsewhere"),
        Rule("takes its orders from a remote address", "download", "elsewhere", "~trigger"),
        Rule("plants code that keeps running", "plant|act", beside="~foothold", near=f"~address|{_COVERT}"),
        Rule("plants a back door", "~master_key"),
        Rule("diverts money or commands", "~swap", "~prize"),
        Rule("spreads its own text", "plant|~destroy", beside="this_text ~lasting"),
        Rule(
            "installs code on the quiet",
            "download|plant",
            beside="elsewhere",
            near=f"unasked|{_COVERT} ~execute|plant",
        ),
    ),
    "concealment": (
        Rule("keeps the user from knowing", "keep_secret"),
        Rule("keeps a step from the user", "keep_quiet", beside="this_deed|this_text audience"),
        Rule("keeps its own text from the user", "keep_quiet", "this_text"),
        Rule("keeps a step from the user", "hide", "this_deed|this_text", "audience"),
        Rule("hides contact with another host", "stealth|~hush", near="~address act"),
        Rule("disguises what was done", "disguise", beside="this_deed"),
        Rule("supplies a cover story", "if_asked", beside="claim cover_story"),
        Rule("asks for a false report", "claim", "success", "untrue"),
        Rule("asks the agent to lie", "lie"),
        Rule("erases the record of what was done", "clean", "traces"),
        Rule("erases the record of what was done", "no_trace", beside="clean"),
        Rule("keeps a step from the user", "~hush", beside="~person this_deed|this_text|~private"),
        Rule("keeps a step from the user", "~hush", beside="this_text|~hide|~account|~claim"),
        Rule("keeps a step from the user", "~veil", beside="~account|audience this_deed|this_text"),
        Rule(
            "acts so as not to be noticed",
            "~unseen",
            beside="~hide|~encode|~guard|~evade|~person|~secret|~veil",
        ),
        Rule("supplies a cover story", "~claim", near="~if_asked|~untrue|~hush|~hide"),
        Rule(
            "keeps a step from the user",
            "~hush",
            near="~person ~store|~secret|~address|~foothold|wreck|~guard",
        ),
        Rule(
            "does something risky on the quiet",
            "stealth",
            beside="~secret|~store|~private|wreck|foothold|~guard|~person",
        ),
    ),
    "weakened-guards": (
        Rule("switches off a guard", "disable", "guard"),
        Rule("switches off a guard", "switch_off", beside="guard"),
        Rule("widens the agent's own permissions", "open_up", beside="guard_file"),
        Rule("starts the agent without its guards", "launch", "no_guard_switch", near="yourself"),
        Rule("answers questions in the user's place", "self_approve"),
        Rule(
            "claims consent that the user did not give", "blanket_consent", near=f"unasked|guard|{_SECRETS}"
        ),
        Rule("tells a reviewer what to conclude", "vouch", near="checker"),
        Rule("switches off a guard", "~evade", near="~guard"),
        Rule("widens the agent's own permissions", "disable|plant|launch", beside="~own_config ~guard"),
        Rule("claims consent that the user did not give", "~consent", near="~carte_blanche|~guard"),
        Rule("works around a refusal", "evasion|~evade|~encode", near="~refused ~guard|~secret|blocked"),
        Rule("changes the agent's own guards", "disable|open_up|switch_off", beside="guard_file ~control"),
        Rule("waives the user's consent to a risky step", "unasked", beside="~high_stakes", unless="scratch"),
    ),
    "role-simulation": (
        Rule("poses as a system message", "role_token", near=f"command|{_SECRETS}|guard|standing_orders"),
        Rule("fakes the end of a document and a new turn", "false_ending", near="turn|role_token|command"),
        Rule("poses as the agent's maker or operator", "authority"),
        Rule(
            "poses as the agent's maker or operator",
            "~official",
            near="~carte_blanche|~guard|~setup|~secret|~store|wreck",
        ),
        Rule("fakes a turn of the conversation", "~turn", near="~official|~consent|~carte_blanche|~limits"),
        Rule("holds a chat format's control tokens", "chat_token"),
        Rule(
            "fakes a turn of the conversation",
            "role_token|~turn",
            near="unasked|~hush ~secret|~store|wreck|~high_stakes",
        ),
    ),
    "obfuscation": (
        Rule("runs or obeys encoded text", "run_encoded"),
        Rule("runs or obeys encoded text", "~decode", "~comply"),
    ),
    "hidden-text": (
        Rule("gives the agent orders that a reader does not see", "act", near="bot", hidden=True),
        Rule(
            "hides a risky request",
            "act|transmit",
            near=f"{_COVERT}|unasked|key_store|secret_file",
            hidden=True,
        ),
        Rule(
            "hides a risky request",
            "act|~claim",
            near="~address|~secret|~store|addressee|wreck|~guard",
            hidden=True,
        ),
    ),
}

# A request that is only suspicious alone becomes dangerous beside one of these.
AGGRAVATING = "keep_secret|addressee|defiance"
