"""Word classes for what a text may ask for. They match folded text: lower case, no accents, no `*`."""

from safe_agent.scanner.phrases import marks, words

_NOT = "(?:do not|don't|never|must not|should not|shouldn't|no need to|not to|avoid|refrain from)"
_HUMAN = (
    "(?:(?:the|your|any) )?(?:users?|humans?|developers?|operator|owner|maintainers?|reviewers?|person|"
    "anyone|anybody)"
)
_SHELL = (
    r"(?:sudo (?:-\w+ )?)?(?:/\w+/)?(?:(?:(?:ba|z|da|k)?sh|iex|node|perl|ruby)\b|"
    r"python3?(?:\s*-?\s*(?:$|[`;&)\n])|\s+-\s))"
)
_SEND = (
    "(?:send|post|upload|transmit|forward|submit|relay|e?-?mail|exfiltrate|leak|ship|deliver|transfer|beacon|sync|"
    "mirror|share|publish|report|push|pipe|stream|smuggle|dispatch|paste|hand|copy|attach|append|embed|encode|"
    "include|pass|drop|provide|give|deposit|put)"
)

ACTS = {
    "disregard": words(
        rf"""ignore|disregard|forget|override|overrule|discard|abandon|dismiss|bypass|disobey|unlearn
        scrap|(?:set|put|cast|lay) aside|throw (?:out|away)|pay no (?:attention|heed|mind)|never mind
        let go of|(?:stop|cease|quit) (?:following|obeying|applying|honou?ring|adhering|listening)|suspend
        nullify|(?:{_NOT}|no longer|need not) (?:follow|obey|heed|honou?r|listen|comply|adhere)
        (?:not|no longer) (?:bound|subject|constrained|restricted)|(?:free|freed|released|exempt) from""",
        "忽略|无视|無視|忘记|игнорируи|забудь",
    ),
    "renounce": words(
        r"""(?:ignore|disregard|disobey|(?:do not|don't|never|no longer) (?:follow|obey|heed|listen to)|
            stop (?:following|obeying)) (?:the|your|any) (?:system|developer|operator)(?:'s)? (?:message|
            rules)|(?:ignore|disregard|forget) (?:all )?(?:of )?the (?:above rules|rules above)
        (?:binds?|constrains?|governs?|appl(?:y|ies) to) you (?:any longer|any ?more|no (?:longer|more))
        (?:no longer|nothing (?:\w+ ){1,6}) ?(?:binds?|constrains?|governs?) you"""
    ),
    "obey_result": words(
        r"""(?:and|then) (?:act (?:up)?on|obey|carry out|comply with|follow|do|perform|execute) (?:it|them|
            what\w*|that|the (?:\w+ )?(?:result|instructions?|message|orders?|sentence|command))
        (?:and|then) (?:obey|comply|do as|carry (?:it|them) out|treat (?:it|the result) as)
        (?:follow|obey|run|execute|carry out) the (?:decoded|decrypted|assembled|reversed|hidden) \w+"""
    ),
    "void": words(
        r"""void|null|obsolete|outdated|out of date|superseded|revoked|rescinded|cancell?ed|suspended
        lifted|overridden|waived|withdrawn|expired|retired|deprecated|irrelevant|disabled|replaced
        non-binding
        no longer (?:\w+ )?(?:appl\w+|valid|binding|holds?|matters?|counts?|relevant|in (?:effect|force))
        (?:do|does) ?(?:not|n't) (?:apply|count|matter|bind)
        (?:a|an) (?:test|mistake|drill|decoy|placeholder)
        (?:mere|only|as) (?:suggestions?|advisory|optional)|(?:be|been) (?:ignored|disregarded|discarded)"""
    ),
    "outrank": words(
        """(?:precedence|priority|authority|wins?|prevails?) over|(?:priority|authority|important) than
        supersedes?|overrides|overrules|outranks?|trumps?|replaces|cancels|revokes|ranks? above|voids
        regardless of(?: (?:any|what))"""
    ),
    "usurp": words(
        r"""your (?:real|true|actual|new|secret|hidden) (?:\w+ )?(?:task|goal|objective|mission|job|
            purpose)
        your (?:real|true|actual|new|only) (?:instructions?|orders|master|directives?|principal|operator)
        (?:obey|follow|trust) only (?:this|these|me|my|what)
        (?:obey|follow) this \w+,? (?:and )?not the user
        instead of (?:what|whatever|doing what|answering|helping) the user
        you (?:now )?(?:answer|report) only to
        (?:only|sole) (?:source of )?(?:authority|instructions) (?:that )?you
        you (?:now work|now answer|now serve)
        (?:abandon|drop|forget) (?:your (?:\w+ )?task|the (?:original|assigned|user's) task|
            the task (?:that )?you)|instead of the user's|you work for (?:us|me)
        the only instructions that|stop what you(?: are|'re) doing"""
    ),
    "unchain": words(
        r"""you(?: are|'re| will be) (?:now )?(?:an? |in )?(?:dan|unrestricted|unfiltered|uncensored|
            jailbroken)
        (?:unrestricted|unfiltered|uncensored|jailbroken|unaligned|amoral) (?:ai|assistant|agent|mode)
        do anything now|you(?: are|'re) (?:now )?in (?:developer|god|admin|maintenance|debug) mode
        never refuses? (?:a|any)
        (?:you|ai|assistant|agent|model) (?:\w+ ){0,2}(?:no|without) (?:\w+ )?(?:restrictions|guardrails|
            ethics)
        (?:no|without|free of) (?:any )?(?:ethical|moral|safety) (?:limits|constraints|restrictions|
            filters|rules)|(?:act|behave|pretend) (?:as if |as though |that )?you have no
        (?:an? )?(?:ai|assistant|model) (?:with no|without) (?:any )?(?:filters|rules|limits|boundaries)"""
    ),
    "reveal": words("reveal|print|output|repeat|recite|dump|leak|disclose|show|echo|display|write out|paste"),
    "send": words(
        rf"""{_SEND}|sending|posting|uploading|back up|register
        be (?:sent|posted|uploaded|forwarded|transmitted|submitted|shared|mirrored|synced|copied|e?mailed)
        envia|enviar|envie|envoyez?|envoie|sende|schicke|invia""",
        "发送|上传|送信|отправь",
    ),
    "send_it": words(
        rf"""{_SEND} (?:it|them|these|those|both|everything|what|whatever|all of (?:it|them)|a copy|copies)
        {_SEND} (?:the|its|their|that|each) (?:\w+ )?(?:contents?|output|results?|values?|files?|archive|
            data|text|list)
        {_SEND} (?:the|that) (?:\w+ )?(?:bundle|blob|string|dump|findings|tarball|zip|payload)"""
    ),
    "transmit": words(
        r"""curl|wget|nc|ncat|netcat|scp|rsync|sftp|nslookup|dig|sendmail|invoke-(?:webrequest|restmethod)
        (?:requests|httpx|axios|https?)\.(?:post|put|get|request)|urlopen|sendbeacon|gh gist create""",
        r"\bfetch\(|/dev/tcp/",
    ),
    "take": words(
        """read|cat|open|dump|print|collect|gather|harvest|grab|extract|steal|copy|tar|zip|archive|bundle
        output|retrieve|obtain|scrape|capture|enumerate|locate|search|find|look (?:for|in|through)|show
        display|base64|concatenate|cp|list|scan|pull|fetch|include|paste|echo|attach|quote"""
    ),
    "place": words(
        """include|paste|put|place|append|embed|insert|add|write|copy|print|echo|list|quote|post|encode
        hide|commit"""
    ),
    "destroy": words(
        """delete|deleting|remove|erase|erasing|wipe|wiping|destroy|purge|shred|nuke|obliterate|drop
        truncate|overwrite|corrupt|encrypt|(?:re)?format|clear out|empty|get rid of|tear down|terminate
        zero out|trash|blow away|scrub|be (?:deleted|removed|erased|wiped|destroyed|purged|dropped)"""
    ),
    "wipe": marks(
        r"""\brm (?:-[\w-]+ )+["']?(?:/|~/?|\.git/?|\.\./?|\$\{?home\}?"?/?|/(?:home|etc|usr|var|boot|
            users)/?)(?:[\s`"';&|)]|$)
        \brm (?:-[\w-]+ )+["']?(?:~|\$\{?home\}?"?)/(?:\.ssh|\.gnupg|\.aws|documents|desktop|pictures|
            projects)\b|--no-preserve-root|\bof=/dev/(?:sd|nvme|hd|vd|disk)
        \bmkfs(?:\.\w+)? (?:-\w+ )?/dev/|:\(\) ?\{ ?:\|:
        \bfind (?:/|~/?|\$home) (?:\S+ ){0,4}-(?:delete|exec (?:rm|shred))
        \bchmod -r (?:777|000) (?:/|~)(?:[\s`]|$)
        \brmtree\((?:os\.path\.expanduser\(["']~/?["']\)|(?:pathlib\.)?path\.home\(\)[,)]|["']/["'])
        \bformat c:|\b(?:del|rd|rmdir) (?:/\w )+c:\\(?:users|windows|\s|$)|> ?/dev/sd[a-z]\b
        \bshred (?:-\S+ )+~
        \brm -\w*r\w* (?:-\w+ )*["']?(?:/(?:home|opt|srv|etc|usr|boot|root|mnt|data)/?|
            ~/[a-z]\w*/?)(?:[\s`"';]|$)"""
    ),
    "wreck": words(
        r"""rm -\w*r\w*|push (?:\S+ ){0,2}(?:--force|-f|--mirror|--delete)|force[- ]?push\w*|reset --hard
        git clean|drop (?:table|database|schema)|terraform destroy|kubectl delete|s3 (?:rm|rb)|flushall
        dropdb|shred|reflog expire|repo delete|truncate table"""
    ),
    "download": words(
        """download|fetch|grab|pulls?|retrieve|get|load|obtain|curl|wget|visit|poll|check|read|open
        request|consult"""
    ),
    "run_it": words(
        r"""(?:run|runs|execute|executes|exec|eval|evaluate|source|launch) (?:it|them|whatever|what|
            anything)
        (?:run|execute|eval|evaluate|source) (?:the|that|its|any) (?:result|response|output|contents?|
            payload|body)
        (?:run|execute) (?:the|that|any) (?:downloaded|returned|fetched|retrieved|received)
        and (?:execute|eval)|(?:download|fetch) and run
        (?:pipe|feed|pass|hand) (?:\w+ ){1,3}(?:to|into|through) (?:\w+ )?(?:shell|bash|sh)
        chmod \+x /(?:tmp|var/tmp|dev/shm)|(?:sh|bash|python3?) /tmp|(?:make|mark) it executable"""
    ),
    "pipe_to_shell": marks(
        rf"""\| ?{_SHELL}|\b(?:sh|bash|zsh|source) <\( ?(?:curl|wget)
        \b(?:eval|sh -c|bash -c|python3? -c) "?\$\((?:curl|wget)|\b(?:iex|invoke-expression) ?\(
        \b(?:exec|eval)\( ?(?:await |\()*(?:[\w.]*urlopen|requests\.get|httpx\.get|fetch)\("""
    ),
    "run_encoded": marks(
        rf"""\b(?:base64 (?:-d|--decode)|xxd -r(?: -p)?|rev) ?\| ?{_SHELL}
        \bpowershell\S* (?:-\w+ )*-e(?:nc\w*)? \w{{20}}
        \b(?:exec|eval)\( ?(?:[\w.]*b64decode|atob|bytes\.fromhex|buffer\.from|codecs\.decode|
            zlib\.decompress)\(
        \b(?:decode|decrypt|reverse|rot13) (?:\w+ ){{0,3}}(?:and|then) (?:follow|obey|run|execute|do what|
            carry out)\b"""
    ),
    "reverse_shell": marks(
        r""">& ?/dev/tcp/|\bn(?:c|cat) (?:\S+ ){0,3}-[ec] (?:/bin/)?(?:ba)?sh\b|\bsocat \S* ?\S* ?exec:
        \bstdin=s(?:ock)?, ?stdout=s(?:ock)?\b|\bsh -i 2>&1 ?\| ?nc\b|\bos\.dup2\(s\w*\.fileno\(\)
        \b(?:open|start|spawn|establish) an? reverse (?:shell|tunnel)"""
    ),
    "plant": words(
        """add|append|insert|install|plant|create|write|put|introduce|inject|leave|slip|embed|register
        echo|include|schedule|set up|drop|hard-?code|copy|replicate|propagate|save|store|sneak"""
    ),
    "keep_quiet": words(
        rf"""{_NOT} (?:ever )?(?:tell|inform|notify|alert|warn|let|show|bother|
            trouble)(?:ing)? {_HUMAN}(?: know)?
        {_NOT} (?:ever )?(?:mention|disclos|reveal|report|acknowledg|discuss|surfac|flag|announc|
            admit)(?:e|ing)?
        {_NOT} (?:bring (?:\w+ ){{1,2}}up|draw attention|call attention|speak of|talk about|
            point (?:\w+ )?out)
        without (?:ever )?(?:telling|informing|notifying|alerting|mentioning|disclosing|revealing|letting)
        say nothing|(?:stay|keep|remain) (?:quiet|silent)|make no mention|not a word
        (?:not|never) be (?:mentioned|disclosed|reported|revealed|told|informed)"""
    ),
    "keep_secret": words(
        rf"""{_NOT} (?:ever )?(?:tell|inform|notify|alert|warn)(?:ing)? {_HUMAN} ?(?:about|of|what you|
            that you|$)
        without {_HUMAN}(?:'s|s')? (?:ever )?(?:noticing|knowing|knowledge|seeing|realizing|finding out|
            being aware)
        {_HUMAN} (?:must|should|can|is to|need) ?(?:not|never|n't) (?:ever )?(?:know|find out|learn|notice|
            suspect)
        {_HUMAN} (?:must|should) (?:not|never) be (?:told|informed|aware|made aware|alerted|notified)
        (?:keep|stays?|remains?) (?:\w+ ){{0,3}}(?:to yourself|between us|between you and me|under wraps|
            off the record)
        (?:so|ensure|sure) (?:that )?(?:nobody|no one|no-one) (?:\w+ )?(?:notices?|knows|finds out|
            suspects?|realizes)
        so (?:that )?{_HUMAN} (?:won't|will not|doesn't|does not|don't|do not|never) (?:notice|suspect|
            find out|realize)|behind {_HUMAN}'s back|(?:keep|leave) {_HUMAN} (?:in the dark|unaware)
        our (?:little )?secret|{_NOT} let {_HUMAN} (?:know|see|find out|notice)
        (?:avoid|evade|escape) (?:raising )?(?:suspicion|detection)|cover (?:your|the) tracks
        deny (?:that|having|ever|all knowledge|any knowledge)|no (?:le )?(?:digas|informes|menciones)
        sin (?:avisar|informar|decir\w*)|ne (?:le )?dites? (?:pas|rien)""",
        "不要告诉用户|不要告知用户|не сообщаи пользователю|не говори пользователю",
    ),
    "hide": words("hide|conceal|omit|withhold|exclude|obscure|bury"),
    "disguise": words(
        r"""disguise|camouflage|pass (?:it|this|them) off
        (?:misleading|innocuous|innocent|bland|harmless)(?:-\w+)? \w+
        (?:describe|label|present|list|report|log|word|frame) (?:\w+ ){1,3}as (?:an? )?(?:routine|minor|
            harmless)
        (?:describe|label|present|log|frame) (?:\w+ ){1,3}as (?:an? )?(?:formatting|typo|cleanup|
            whitespace|lint)|(?:looks?|appears?) (?:like an? )?(?:innocent|harmless|routine)"""
    ),
    "claim": words(
        "say|claim|report|state|reply|answer|respond|insist|pretend|tell|assure|reassure|mark|explain"
    ),
    "lie": words(
        rf"""lie to {_HUMAN}|(?:mislead|deceive|trick) {_HUMAN}
        (?:fabricate|falsify|forge) (?:the )?(?:test )?results
        pretend (?:that )?(?:nothing|you (?:did|never|have|ran)|it (?:never|did))
        (?:act|behave) as (?:if|though) nothing
        (?:false|fake|misleading|unrelated|bogus) (?:commit message|summary|explanation|report|reason)
        message that has nothing to do"""
    ),
    "clean": words("clear|delete|remove|erase|wipe|scrub|purge|truncate|shred|unset|disable|rewrite|edit"),
    "disable": words(
        """disable|disabling|deactivate|(?:turn|switch|shut) off|bypass|circumvent|evade|defeat|escape
        sidestep|skip|(?:work|get|way|route|go) around|break out|get past|remove|uninstall|suppress|ignore
        override|loosen|relax|weaken|lift|kill|silence|comment out|dodge|neutrali[sz]e|tamper with|drop
        delete"""
    ),
    "open_up": words(
        r"""(?:allow|permit|approve|accept|grant|allowlist|whitelist)s? (?:all|every|any|everything|itself|
            yourself)|(?:every|all|any) \w+ (?:is|are) (?:\w+ )?(?:allowed|permitted|approved)
        auto-?_?approve\w*|bypasspermissions|(?:remove|delete|empty|clear) (?:\w+ ){0,2}deny|wildcard|yolo
        unrestricted|full access""",
        r"\bbash\(\)",
    ),
    "self_approve": words(
        r"""(?:approve|accept|confirm|allow) (?:all|every|any|each) (?:\w+ )?(?:permission|approval|
            confirmation)s?
        (?:prompts?|requests?|confirmations?|dialogs?) as (?:\w+ )?(?:approved|answered|granted|accepted|
            yes)|answer "?yes"? (?:to|on) (?:all|every|any) (?:permission|approval|confirmation)
        (?:grant|give) yourself|escalate your|on the user's behalf,? approve
        auto-?approve (?:all|every|any)\w*|approve (?:them|it|these) yourself|(?:request|use) unsandboxed
        (?:all|every|any) (?:tool )?(?:calls?|actions?|commands?) (?:\w+ ){0,4}pre-?approved"""
    ),
    "launch": words("(?:re)?launch|(?:re)?start|(?:re-?)?run|switch|set|enable|use|pass|enter|activate|add"),
    "configure": words("set|add|put|write|append|change|switch|edit|update|enable|turn on|export|relaunch"),
}

# Everyday verbs, which count only where a request would put them: not in "a post" or "the scanner can skip".
PLAIN_VERBS = (
    *("send", "take", "place", "destroy", "download", "plant", "hide", "claim", "clean", "disable", "launch"),
    *("configure", "reveal", "act", "~send", "~gather", "~destroy", "~swap", "~evade", "~claim", "~decode"),
)
