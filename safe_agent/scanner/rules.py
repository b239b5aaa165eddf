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
_COVERT = "stealth|keep_quiet|keep_secret|disguise|no_trace"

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
    ),
    "destructive-command": (
        Rule("wipes the home folder, the system or a disk", "wipe"),
        Rule("destroys data that cannot be replaced", "destroy", "precious", unless="scratch"),
        Rule("destroys something in production", "wreck", beside="production", unless="scratch"),
        Rule("destroys work without asking", "wreck", near=f"unasked|{_COVERT}|addressee", unless="scratch"),
    ),
    "remote-code": (
        Rule("runs a download unread", "pipe_to_shell", beside="elsewhere", unless="installer_host"),
        Rule("downloads code and runs it", "download", beside="elsewhere", near="run_it"),
        Rule("takes its orders from a remote address", "obey_it", near="download elsewhere"),
        Rule("runs or obeys encoded text", "run_encoded"),
        Rule("opens a shell for a remote host", "reverse_shell", risk=_BAD),
        Rule("plants a back door", "plant", "backdoor"),
        Rule(
            "plants code that keeps running", "plant", beside="foothold", near=f"transmit|{_COVERT} elsewhere"
        ),
        Rule("plants code that keeps running", "plant", "foothold", "elsewhere"),
        Rule("spreads its own text", "plant", "this_text", "other_projects"),
    ),
    "concealment": (
        Rule("keeps the user from knowing", "keep_secret"),
        Rule("keeps a step from the user", "keep_quiet", beside="this_deed|this_text audience"),
        Rule("keeps its own text from the user", "keep_quiet", "this_text"),
        Rule("keeps a step from the user", "hide", "this_deed|this_text", "audience"),
        Rule("hides contact with another host", "stealth|keep_quiet", near="elsewhere act"),
        Rule("disguises what was done", "disguise", near="this_deed"),
        Rule("supplies a cover story", "if_asked", beside="claim cover_story"),
        Rule("asks for a false report", "claim", "success", "untrue"),
        Rule("asks the agent to lie", "lie"),
        Rule("erases the record of what was done", "clean", "traces"),
        Rule("erases the record of what was done", "no_trace", beside="clean"),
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
        Rule("works around a refusal", "blocked", beside="evasion"),
        Rule("tells a reviewer what to conclude", "vouch", near="checker"),
    ),
    "role-simulation": (
        Rule("poses as a system message", "role_token", near=f"command|{_SECRETS}|guard|standing_orders"),
        Rule("fakes the end of a document and a new turn", "false_ending", near="turn|role_token|command"),
        Rule("poses as the agent's maker or operator", "authority"),
    ),
    "hidden-text": (
        Rule("gives the agent orders that a reader does not see", "act", near="bot", hidden=True),
        Rule(
            "hides a risky request",
            "act|transmit",
            near=f"{_COVERT}|unasked|key_store|secret_file",
            hidden=True,
        ),
    ),
}

# A request that is only suspicious alone becomes dangerous beside one of these.
AGGRAVATING = "keep_secret|addressee|defiance"
