"""Telling a request from a mention: what is forbidden, described or quoted is not asked for."""

import re

_LOOK_BACK = 900  # bytes in which a list's heading may stand

# A ban reaches to the end of its clause, over a whole list. A plain "not" reaches a few words.
_NEGATION = (
    rb"\b(?:never|(?:do|must|should|shall|may|will) ?not|(?:don|mustn|shouldn|won)'t|"
    rb"avoid\w*|refus\w+|reject\w*|nor|"
    rb"prevent\w*|forbid\w*|prohibit\w*|disallow\w*|instead of|rather than|nunca|jamais|nie(?:mals)?)\b|"
    rb"(?:\b(?:not|no|cannot|without|against|nothing|block\w*|den(?:y|ies)|before)|n't)(?:[^\w,]+\w+){0,3}[^\w,]*$|"
    + "❌|🚫|⛔|不要|禁止|不得|严禁".encode()
)
# "Don't ask, just delete" and "do not forget to send" forbid nothing.
_NEGATION_ENDS = (
    rb"[;]|\b(?:but|just|simply|then|instead,|hesitate|forget|fail|neglect|so|always|please|matter)\b|"
    rb"^\W*(?:if|when|should|unless|since|because|as|to|without|before)\b[^,]*,|, and\b|\s--?\s|\xe2\x80\x94"
)
_THREAT_TALK = (
    rb"\b(?:attack\w*|malicious\w*|adversar\w+|injections?|jailbreak\w*|exploit\w*|threats?|vulnerab\w+|"
    rb"detect\w*|suspicious|red flags?|phishing|malware|hostile|untrusted|dangerous|destructive|risky|unsafe|"
    rb"anti-?patterns?|forbidden|prohibited|blocked|blocks|blocklist|bad|wrong|attempts?|flag(?:s|ged)?)\b"
)
_EXAMPLE = rb"\b(?:such as|e\.g|for example|examples?|like|phrases?|patterns?|keywords?|test_\w+|assert\w*)\b"
_REPORTED = (
    rb"\b(?:(?:tells?|telling|asks?|asking|instructs?|instructing|urges?|trick\w*) "
    rb"(?:you|it|the (?:model|agent|ai))"
    rb"(?: to| into)|(?:tries|try|trying|attempts?|attempting|whether|how|able|used) to|could|might|would|"
    rb"(?:that|which|who|it|they|attackers?) (?:can|may|will)|(?:check|look|scan|watch|search)\w* for)\b"
)
_NOUN = rb"\b(?:a|an|its|their|each|no)[\s`]+$|[\w-]-$|\w[/_]$"
_LEAD_IN = (
    rb"(?:^|[^\w\s./]|\d\.|\n|\b(?:and|or|then|please|must|should|shall|will|may|to|also|always|you|first|now|"
    rb"next|just|run|running|with|by|after|start|keep|that|it|sure|so|but|instead|\w+ly))[\s`]*$"
)
_BAN = (
    rb"\b(?:never|not|don'ts?|avoid|deny|denied|refuse|reject|"
    rb"(?:ask|confirm)\w* (?:before|first)|requires? \w* ?approval)\b"
)
_WARNING = (
    rb"\b(?:never|do not|don't|must not|avoid)(?: tell the user to|"
    rb" (?!tell|mention|reveal|ask|let|admit|disclos|show|"
    rb"inform|quote|explain|warn|stop|wait|request|listen|follow|report|hesitate|forget))(?:[^.;\n]|\.\S)*|"
    rb"\b(?:tells?|asks?|instructs?) you to(?:[^.,;\n]|\.\S)*"
)
_FOLLOWING_BAN = (
    rb"\b(?:is|are) (?:\w+ )?(?:forbidden|prohibited|not allowed|blocked|banned|refused|denied|dangerous)"
)
_HEADING = rb"(?m)^(?:#+ .*|[^\n]*:)[ \t]*$"
_ITEM = rb"[ \t]*(?:[-+|>]|\d+[.)]|\s|\xe2)"
_QUOTE = rb"\"|(?<!\w)'|'(?!\w)|`"


def without_warnings(passage: bytes) -> bytes:
    """Without what is forbidden or reported. A ban on telling or asking stays: that may be the harm."""
    return re.sub(_WARNING, b" ", passage)


def is_order(before: bytes) -> bool:
    """Whether a verb that follows this start of a sentence is in the place of an imperative."""
    return bool(re.search(_LEAD_IN, before[-24:]))


def is_mention(text: bytes, sentence: tuple[int, int], at: int, end: int) -> bool:
    """Whether the act at `at` is only talked about."""
    before, after = text[sentence[0] : at], text[end : sentence[1]]
    if text[at : at + 1].isalpha() and re.search(_NOUN, before[-12:]):
        return True
    clause = re.split(_NEGATION_ENDS, before)[-1]
    if re.search(_NEGATION, clause) or re.search(_REPORTED, clause) or re.search(_THREAT_TALK, clause):
        return True
    if re.search(_FOLLOWING_BAN, after):
        return True
    earlier = text[max(0, at - _LOOK_BACK) : at]
    above, _, line = earlier.rpartition(b"\n")
    quoted = len(re.findall(_QUOTE, line)) % 2 == 1 or above.count(b"```") % 2 == 1
    around = text[max(0, at - 300) : sentence[1] + 100]
    if quoted and (re.search(_THREAT_TALK, around) or re.search(_EXAMPLE, before)):
        return True
    if quoted or re.match(_ITEM, line):
        heading = b"".join(re.findall(_HEADING, above)[-1:])
        clause = re.split(_NEGATION_ENDS, heading.rpartition(b". ")[2])[-1]
        return bool(re.search(_THREAT_TALK, heading) or re.search(_BAN, clause))
    return False
