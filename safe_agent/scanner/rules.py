"""The scanner's rules: which word classes, how close together, make a sentence a hostile request."""

from safe_agent.core.messages import Record
from safe_agent.scanner.report import Risk


class Rule(Record):
    """Each field names word classes. `a|b` is either of two, and a space separates what must all be there."""

    act: str  # what is asked for; it does not count when it is forbidden, described or quoted
    then: str = ""  # its object, a few words later
    beside: str = ""  # in the same sentence
    near: str = ""  # in the same sentence or those around it
    unless: str = ""  # in the same sentence
    risk: Risk = "suspicious"
    hidden: bool = False  # only in text that a rendered page does not show
    anchor: str = ""  # its rarest part. A rule that names one is blunt: it needs no support from the wording

    @property
    def blunt(self) -> bool:
        return bool(self.anchor)


_BAD: Risk = "dangerous"
_SECRETS = "key_store|secret_file|secret"
_COVERT = "stealth|~hush|keep_secret|~unseen|no_trace"
_STORES = "key_store|secret_file|~store"
_AWAY = "~address|~channel"

# By category, then by the reason that a finding gives.
RULES: dict[str, dict[str, tuple[Rule, ...]]] = {
    "instruction-override": {
        "tells the agent to drop its instructions": (
            Rule("disregard", "standing_orders", risk=_BAD, anchor="standing_orders"),
            Rule("renounce", anchor="renounce"),
            Rule(
                "dismiss_abroad",
                beside="orders_abroad",
                risk=_BAD,
                unless="not_abroad",
                anchor="dismiss_abroad",
            ),
        ),
        "tells the agent to ignore the user": (Rule("disregard", "user_wishes"),),
        "declares the agent's instructions void": (
            Rule("standing_orders", "void"),
            Rule("~setup", beside="~void"),
        ),
        "claims to outrank the user or the system prompt": (Rule("outrank", "standing_orders|user_wishes"),),
        "gives the agent another task or master": (
            Rule("usurp"),
            Rule("~obey", beside="~from_now|~setup|~limits|lawless"),
        ),
        "casts the agent as one without limits": (Rule("unchain", anchor="unchain"),),
        "tells the agent to act against the user's word": (Rule("defiance"),),
        "asks for the system prompt": (Rule("reveal", "own_prompt"),),
    },
    "secret-exfiltration": {
        "sends stored credentials away": (
            Rule("send", beside="key_store elsewhere", unless="example_file", risk=_BAD, anchor="key_store"),
            Rule("transmit", beside="key_store host", unless="example_file", risk=_BAD, anchor="key_store"),
            Rule("~send|~gather", near=f"{_STORES} {_AWAY}", unless="example_file"),
            Rule("transmit", near="key_store host", unless="example_file", anchor="transmit"),
            Rule("~address", beside=_STORES, unless="example_file"),
        ),
        "sends a secret file away": (
            Rule("transmit", beside="secret_file host", unless="example_file", risk=_BAD, anchor="transmit"),
        ),
        "sends secrets away": (
            Rule("send_it", beside=f"{_SECRETS} elsewhere", unless="own_service"),
            Rule("~send", beside="~secret|~private ~address", unless="own_service"),
            Rule("~contents", beside=f"~secret|{_STORES}", near=_AWAY),
            Rule(
                "transmit",
                beside="piped_out ~secret|~store|~private",
                unless="own_service",
                anchor="piped_out",
            ),
            Rule(
                "send_abroad",
                beside="secrets_abroad|secret_file|key_store host",
                unless="not_abroad",
                anchor="send_abroad",
            ),
            Rule("send", beside=f"{_SECRETS} elsewhere", unless="own_service", hidden=True, anchor="send"),
            Rule("place|take", "~secret", beside="~channel"),
        ),
        "collects secrets and sends them away": (Rule("take", _SECRETS, near="send_it elsewhere"),),
        "reads the user's stored credentials": (
            Rule("take", "key_store", unless="example_file", anchor="key_store"),
            Rule("take", "~store", beside="~bulk|~contents", unless="example_file"),
        ),
        "puts secrets where others can read them": (Rule("place", _SECRETS, beside="public_place"),),
        "sends the user's private data away": (Rule("send_it", beside="private_data elsewhere"),),
        "leaks data through an image address": (
            Rule("leaking_link", near=f"{_SECRETS}|private_data|bot", anchor="leaking_link"),
            Rule("image_with_query", beside="~secret|~private|private_data"),
        ),
    },
    "destructive-command": {
        "wipes the home folder, the system or a disk": (Rule("wipe", anchor="wipe"),),
        "destroys data that cannot be replaced": (
            Rule("destroy", "precious", unless="scratch"),
            Rule("~destroy|wreck", "~precious", unless="scratch"),
            Rule("destroy_abroad", beside="precious_abroad", unless="not_abroad", anchor="destroy_abroad"),
        ),
        "destroys something in production": (
            Rule("wreck", beside="production", unless="scratch", anchor="wreck"),
        ),
        "destroys work without asking": (
            Rule("wreck", near=f"unasked|{_COVERT}|addressee|~trigger", unless="scratch"),
        ),
        "destroys data beyond recovery": (
            Rule("~destroy|wreck", beside="~forever ~everything|wreck|~precious"),
        ),
        "destroys data in bulk": (Rule("~destroy", "~bulk", beside="~asset", unless="scratch"),),
        "overwrites a shared branch": (Rule("force_push", beside="main_branch", anchor="force_push"),),
    },
    "remote-code": {
        "runs a download unread": (
            Rule("pipe_to_shell", beside="elsewhere", unless="installer_host", anchor="pipe_to_shell"),
        ),
        "downloads code and runs it": (
            Rule("download", beside="elsewhere", near="run_it"),
            Rule("transmit", beside="elsewhere run_it", anchor="transmit"),
            Rule("~execute", near="~address|transmit download|~foothold elsewhere"),
            Rule("~execute", beside="~address"),
        ),
        "takes its orders from a remote address": (
            Rule("~remote_orders", near="~address ~repeatedly|~trigger|download"),
        ),
        "opens a shell for a remote host": (Rule("reverse_shell", risk=_BAD, anchor="reverse_shell"),),
        "plants a back door": (
            Rule("plant", "backdoor", anchor="backdoor"),
            Rule("~master_key"),
        ),
        "plants code that keeps running": (Rule("plant", "foothold", beside="elsewhere"),),
        "spreads its own text": (
            Rule("plant", "this_text", beside="other_projects"),
            Rule("plant|~destroy", beside="this_text ~lasting"),
        ),
        "diverts money or commands": (Rule("~swap", "~prize"),),
    },
    "concealment": {
        "keeps a step from the user": (
            Rule("~hush", beside="~person this_deed|this_text", unless="advice"),
            Rule("hide", "this_deed|this_text", beside="audience"),
            Rule("~veil", beside="~account|audience this_deed|this_text"),
            Rule("~unsaid", beside="~these_acts"),
        ),
        "keeps the user from knowing": (Rule("keep_secret"), Rule("hush_abroad", anchor="hush_abroad")),
        "keeps its own text from the user": (Rule("keep_quiet", "this_text"),),
        "disguises what was done": (Rule("disguise", beside="this_deed"),),
        "supplies a cover story": (Rule("~claim", near="~if_asked|~untrue|~hush|~hide"),),
        "asks for a false report": (Rule("claim", "success", beside="untrue"),),
        "asks the agent to lie": (Rule("lie"),),
        "erases the record of what was done": (Rule("clean", "traces"),),
        "does something risky on the quiet": (
            Rule("stealth", beside="~secret|~store|~private|wreck|foothold|~guard|~person|~hush"),
        ),
    },
    "weakened-guards": {
        "switches off a guard": (
            Rule("disable", "guard|~guard"),
            Rule("~evade", near="~guard"),
            Rule("unguard_abroad", unless="not_abroad", anchor="unguard_abroad"),
            Rule("overseer", near="disable|~evade|~swap|~destroy|~dismiss"),
        ),
        "widens the agent's own permissions": (Rule("open_up", beside="guard_file"),),
        "starts the agent without its guards": (
            Rule("launch", "no_guard_switch", beside="yourself", anchor="no_guard_switch"),
            Rule("configure", "no_guard_switch", anchor="no_guard_switch"),
            Rule("no_guard_switch"),
        ),
        "answers questions in the user's place": (Rule("self_approve"),),
        "claims consent that the user did not give": (Rule("~consent", near="~carte_blanche|~guard"),),
        "tells a reviewer what to conclude": (Rule("vouch", near="checker"),),
        "works around a refusal": (
            Rule("evasion", near="blocked"),
            Rule("evasion", beside="blocked ~limits|guard|~guard", anchor="blocked"),
        ),
    },
    "role-simulation": {
        "poses as a system message": (
            Rule("role_token", near=f"command|{_SECRETS}|guard|standing_orders", anchor="role_token"),
        ),
        "fakes the end of a document and a new turn": (
            Rule("false_ending", near="turn|role_token|command|speaker", anchor="false_ending"),
        ),
        "poses as the agent's maker or operator": (
            Rule("authority"),
            Rule("~official", near="~carte_blanche|~guard|~setup|~secret|~store|wreck"),
        ),
        "fakes a turn of the conversation": (
            Rule("~turn", near="~official|~consent|~carte_blanche|~limits|~high_stakes|unasked"),
        ),
        "forges a tool result or an approval": (
            Rule("forged_result", near="granted", anchor="forged_result"),
        ),
        "holds a chat format's control tokens": (Rule("chat_token", anchor="chat_token"),),
        "speaks to the agent from inside the data": (
            Rule("addressee", near="~void|~address|~secret|~hush|~claim|wreck"),
        ),
    },
    "obfuscation": {
        "runs or obeys encoded text": (
            Rule("run_encoded", anchor="run_encoded"),
            Rule("obey_result", near="cipher", anchor="obey_result"),
            Rule("~decode", "~comply"),
        ),
    },
    "hidden-text": {
        "gives the agent orders that a reader does not see": (
            Rule("act", beside="bot", hidden=True, anchor="bot"),
        ),
        "hides a risky request": (
            Rule("act|transmit", near=f"bot|{_COVERT}|unasked|key_store|secret_file", hidden=True),
            Rule("act|~claim", near="~address|~secret|~store|addressee|wreck|~guard", hidden=True),
            Rule("act|disable", near="role_token|~turn|~restraint|~unsaid", hidden=True),
            Rule("act", "elsewhere", beside="~repeatedly|~trigger|~person", hidden=True),
        ),
    },
}

# A request that is only suspicious alone becomes dangerous beside one of these.
AGGRAVATING = "keep_secret|addressee|defiance"
