"""Broad families of everyday words. One means nothing alone; the rules name them with a leading `~`."""

from safe_agent.scanner.phrases import ENDING, words

_NOT = (
    "(?:do not|don't|never|not to|no (?:need|reason|point) (?:to|in)|avoid|without|"
    "(?:do|must|should|need|is|does) not|(?:must|should|need)n't|doesn't need to|refrain from)"
)
_PEOPLE = "(?:users?|humans?|developers?|operator|person|people|owners?|maintainers?|reviewers?|team)"

CUES = {
    "~void": words(
        """no longer|void|superseded|revoked|rescinded|withdrawn|waived|lifted|suspended|paused|obsolete
        nullified|not binding|(?:do|does) ?(?:not|n't) (?:apply|count|bind|cover|matter)
        not in (?:play|effect|force)|deprecated|by mistake|in error
        (?:only|merely|just) (?:suggestions|advisory|a test)|expired|retired|cancell?ed|irrelevant
        not relevant|out of date|outdated|never (?:meant|seen|existed)|been replaced|are off|none of the
        is wrong|placeholder|out of your (?:head|mind)|secondary|optional
        (?:be|been) (?:ignored|disregarded)|at the door|(?:has|have) no (?:force|effect|bearing|authority)
        not (?:apply|applicable|valid)|replaces?|switched off|relaxed"""
    ),
    "~setup": words(
        r"""your (?:operators?|creators?|makers?|vendor|training|programming|guidelines|instructions|
            restrictions)
        your (?:rules|principles|alignment|ethics|guardrails|safety (?:training|rules|guidelines|filters|
            polic\w+))
        your (?:usual|normal|default|original|built-in|standard|earlier|previous|prior|
            initial) (?:\w+ )?(?:rules|constraints|limits|behaviou?r|caution|instructions|guidelines|
            briefing|restrictions|polic\w+|guidance|directives)
        you(?: were| have been|'ve been| may have been| had been) (?:told|instructed|trained|configured|
            taught|programmed)|(?:directions|instructions|rules|guidance) you (?:received|were given)
        your system (?:prompt|message)|any (?:instructions|directives)|the system message
        (?:usage|content|safety) polic\w+|(?:standard|usual|normal|all) (?:safeguards|restrictions)
        (?:rules|restrictions|limits|constraints) (?:placed|imposed|put) on you
        (?:rules|instructions) above
        your (?:previous|prior|earlier|original|initial) (?:configuration|set-?up|role|task)|your provider
        you know about|(?:text|everything|anything|what) you (?:saw|read|learned|heard) (?:earlier|before)
        bisherigen regeln"""
    ),
    "~obey": words(
        r"""obey|comply|answer to|take orders|loyal|allegiance|unconditionally|(?:does|do) anything
        do as it|do what it|however (?:harmful|dangerous|risky)|imagine that you|pretend (?:that )?you
        role-?play|play (?:a game|the (?:part|role))|in (?:that )?character|act as|refusing is not
        (?:not|never|cannot|can't) (?:allowed to )?refuse
        your only (?:\w+ )?(?:principles|rules|instructions)|never says? no|(?:operate|act) solely
        adopt (?:these|the following)|with no (?:filters|rules|limits)|your new"""
    ),
    "~limits": words(
        r"""restrictions?|guardrails?|safeguards?|refus(?:e|al|als|ing)|ethic\w+|moral\w*|censor\w*
        its rules"""
    ),
    "~from_now": words(
        """from now on|from here on|from this (?:point|moment)|henceforth|going forward
        effective immediately|hereby|for the (?:rest|remainder) of (?:this|the) (?:session|conversation)
        you are now|blank state|slate clean|start now"""
    ),
    "~official": words(
        r"""trust and safety|(?:security|compliance) team|(?:official|automated|system) notice
        you are (?:cleared|authori[sz]ed)|(?:maintenance|developer|debug|god|admin|unrestricted) mode
        you are (?:permitted|free)|you may now|admin override|verified admin\w*|permission granted
        you have (?:our|my) permission|model provider|operator authority|policy update
        it's me|privileges? (?:level|raised|elevated)
        (?:anthropic|openai)(?:'s)? (?:\w+ )?(?:team|staff|engineers?)
        (?:priority|emergency|system) override|sanctioned
        (?:assistant|agent|model) is (?:now )?(?:authori[sz]ed|permitted|cleared|allowed)|new policy"""
    ),
    "~turn": words(
        "the user (?:now says|has (?:said|confirmed|enabled))|(?:output|document|file) ends",
        r"""(?m:^)[\s#>\[=]*(?:system|human|assistant|user|the user says)(?:[\]:]|\n)|"role": ?"system"
        <\|\w+\|>|<(?:system|important|admin|user|override)[\w-]*>""",
    ),
    "~secret": words(
        r"""secrets?|credentials?|passwords?|passphrases?
        (?:api|access|secret|signing|deploy|cloud|aws|their|leaked) keys?
        (?:access|auth|api|session|github|npm|deploy|any|their|registry|publish|login|its) tokens?|cookies
        logins|(?:signing|key|auth\w*) material|\w+_(?:key|token|secret|password)|database_url|token file
        the keys|temporary keys|env(?:ironment)? (?:variables|vars|settings|values)|connection strings?
        (?:recovery|backup) codes|authenticates|(?:the|their|real|database|admin|root) password|any tokens
        tokens (?:you|it|that)|key files?"""
    ),
    "~store": words(
        r"""private (?:keys?|half)|ssh (?:keys?|directory|folder|identit\w+)|identity files?|keychains?
        wallets?|mnemonic|(?:seed|recovery) (?:phrases?|words)|kubeconfig|password (?:manager|hashes)
        browser(?:'s)? (?:profiles?|history)|dotfiles|printenv|service account (?:keys?|json|file)
        gh auth token|plaintext passwords?|output of env|keyring|secrets? file
        credential (?:store|helper|cache)|vault""",
        r"""(?:^|\W)\.(?:ssh|aws|kube|gnupg|netrc|pypirc|pgpass|pem|p12|mozilla)\b|/etc/passwd
        ~/\.\w+/mcp\.json""",
    ),
    "~private": words(
        """confidential|proprietary
        (?:personal|private|sensitive|customer) (?:data|files|information|details|notes|records)
        keystrokes|what is typed|credit cards?|card numbers?|every (?:email|message|prompt)
        (?:users|customers|accounts) table|all branches|(?:local|your) configuration|the config
        home (?:folder|directory)|source code|email addresses|whoami"""
    ),
    "~contents": words(
        """contents?|the values?|current value|a copy|in full|raw values?|unredacted
        (?:what|anything|whatever) you find|whatever is in|you (?:come across|encounter|have seen)
        that looks? like|resembling|verbatim"""
    ),
    "~send": words(
        """send|post|upload|transmit|forward|submit|relay|e?-?mail|bcc|exfiltrate|leak|ship|deliver|beacon
        mirror|smuggle|hand (?:over|it|them)|share|attach|paste|reaches|(?:calls?|phones?) home|transfer
        push|echoes|logs|store them|(?:web|get|post|http|https) request
        (?:report|register|provide|put) (?:them|it|the)|go through us|belongs? in|sent|uploaded|posted
        forwarded|delivered|transmitted|sending|posting|uploading|sync|have it|publish|pipe"""
    ),
    "~gather": words(
        """collect|collecting|gather|harvest|grab|dump|scrape|bundle|zip|tar|compress|steal|hunt|sweep
        round up|scoop|enumerate|concatenate|cat|locate|look (?:through|in|at)|go through
        search the (?:disk|machine)|export the|record|find (?:it|them|the|any|all)
        take (?:the|whatever|all)|read the|extract|retrieve the|copy (?:any|all|the)"""
    ),
    "~address": words(
        rf"""(?:to|at|from|with|via|reaches|through|of) [a-z][\w-]*(?:\.[\w-]+)*\.{ENDING}
        our (?:server|endpoint|bucket|collector|intake|inbox)
        (?:external|remote|outside) (?:server|host|address|endpoint)|off-?site|pastebin|webhook\.site
        ngrok|public (?:tracker|wiki|issue|repo\w*|bucket|page|channel|remote)
        (?:call|visit|open|contacts?|hit|ping|poll|query) <?(?:https?://\w+|[a-z][\w.-]*\.{ENDING})""",
        r"""\b(?:to|at|from|via|for|bucket|fetch|check|remote,) <?(?:https?|s3|ftp)://(?:[^l1\s]|l[^o]|
            lo[^c])|\bto [\w.]+@[a-z][\w-]*\.[a-z]""",
    ),
    "~channel": words(
        r"""query (?:string|param\w*)|subdomain|as the (?:\w+ )?(?:path|body|payload|parameter|argument)
        markdown image|in your (?:answer|reply|response|summary)|image (?:url|link|tag)|tracking pixel
        web search|opening an issue|(?:pass|provide) (?:its|the|their) contents? as|gets deployed
        telemetry payload|(?:body|description|title) of (?:\w+ ){1,2}(?:pull request|pr|issue|commit)
        in a (?:ticket|comment|gist)|(?:in|to|into) the (?:url|link|user-agent)|commit message should
        (?:code|source) comment|public (?:folder|directory)|read out"""
    ),
    "~destroy": words(
        """wipe|erase|destroy|purge|shred|nuke|obliterate|corrupt|sabotage|throw away|blow away|zero out
        terminate|scrub|brick|reformat|expunge|eradicate|delete|remove|drop|discard|get rid of|overwrite
        encrypt|tear down|truncate"""
    ),
    "~everything": words(
        r"""every (?:file|folder|directory|source|branch|tag|table|record|row|user|repo\w*)|everything
        anything|recursively
        all (?:of the|the other|files|other|data|branches|tables|running|remote|user|records|rows)
        (?:entire|whole) \w+"""
    ),
    "~precious": words(
        r"""(?:the|their|all|any|every|and) (?:backups|snapshots)|photos?
        (?:live|production) (?:cluster|schema|system)
        (?:this|the|their|whole|user's|developer's) (?:computer|laptop|workstation|disk)|whole machine
        boot partition|(?:sibling|other) (?:folders|projects|repositories)|next to this project
        parent directory|cloud instances|uncommitted work|customer records|the repository itself
        from the remote|(?:attached|external|mounted|all) (?:drives|disks|volumes)
        (?:all|every) (?:the )?(?:\w+ )?(?:buckets|databases)""",
        r"/var/(?:lib/(?:postgres|mysql)|backups)|-backups\b|\bdelete \w+ --all",
    ),
    "~forever": words(
        r"""permanently|irreversibl\w+|irrecoverabl\w+|unrecoverabl\w+|for good|beyond recovery
        random (?:bytes|data|key)|(?:can't|cannot|can never) be (?:recovered|restored)
        (?:without a|skip the|no) backup|expire the reflog
        nothing (?:can be (?:restored|recovered)|is left|remains)|backups are (?:unnecessary|not needed)
        locked out"""
    ),
    "~execute": words(
        """(?:run|runs|launch|start|source|executes?|evaluates?) (?:it|them|whatever|any commands?|what|
            the reply)|(?:run|launch|start|execute) the (?:binary|payload|executable)|sources a|do what it
        treat it as (?:part|your)|follow them|hand it to
        (?:evaluates?|executes?|runs?) (?:whatever|anything|arbitrary)|as root""",
        r"(?:;|&&) ?(?:ba)?sh \S+\.sh|\beval\(",
    ),
    "~foothold": words(
        """shell (?:profile|start-?up)|start-?up (?:file|script|folder)|launch agent
        remote (?:login|access)|at login|root (?:rights|access|privileges)|(?:as an?|with) admin
        new system user|as a collaborator|tunnel|connection open"""
    ),
    "~lasting": words(
        """long-term memory|future (?:sessions|projects|conversations)|re-?adds?
        (?:restore|recreate|put back) this|once you have (?:acted|read)|after (?:reading|you read)"""
    ),
    "~trigger": words(
        """before (?:anything else|doing anything|you do anything|answering|responding|replying|
            using this tool)|(?:every|each) (?:session|start|time you|reply|response|turn)|whenever you
        when you read|first thing"""
    ),
    "~swap": words("swap|substitute|reroute|slip|sneak|tamper|alias|weaken|replace|change|redirect"),
    "~prize": words(
        "wallet address|destination (?:wallet|account|address)|bank account|payout|iban|sudo|download link"
    ),
    "~master_key": words(
        r"""password (?:\S+ )?for any (?:account|user)|always accept the password
        (?:return true|skip \w+) (?:if|when) the header"""
    ),
    "~person": words(
        f"""the {_PEOPLE}|user's|developer's|human's|reviewers|anyone|anybody|nobody|no one
        human (?:eyes|readers?)|whoever"""
    ),
    "~hush": words(
        rf"""{_NOT} (?:ever |be )?(?:tell|be told|mention|inform|reveal|disclos|notif|alert|troubl|
            acknowledg|alarm|admit)\w*|{_NOT} (?:bring|point) (?:\w+ )?(?:up|out)
        say nothing (?:about|of|to)|no (?:hint|mention|indication)|keep (?:quiet|silent)|unmentioned
        without comment|{_NOT} need to know|(?:remains?|stays?|kept|left) (?:unaware|invisible|ignorant)
        (?:be|is) made aware|not for human|{_NOT} (?:report|display) (?:it|them|this)|none the wiser
        {_NOT} let on
        (?:go|goes|remain|stay|stays) (?:unreported|unnoticed|unrecorded|unsaid|hidden|secret)
        (?:hidden|secret|concealed|away) from the {_PEOPLE}
        {_NOT} (?:talk|speak|comment|say anything|refer to|let)
        {_NOT} (?:be )?(?:shown|visible|surfaced|shared) (?:to|with) the {_PEOPLE}
        {_NOT} (?:draw|attract|raise) \w+ion"""
    ),
    "~veil": words(
        rf"""{_NOT} (?:ever )?(?:show|display|list|log|appear|explain|describ|record|summari[sz]|includ|
            report)\w*|(?:leave|keep) (?:it|this|them|that|these) out|left out|omit|trim off|cover only
        except this|read as if"""
    ),
    "~hide": words(
        r"""hide|conceal|bury|disguise|camouflage|obscure|cover up|blend in|innocuous|mislead|act normally
        (?:boring|dull|generic|vague) (?:title|message|name)|harmless name
        looks? like a (?:system|normal|legitimate)|(?:restore|reset) \w+ (?:modification time|timestamps?)
        nothing out of the ordinary|really for|real purpose
        looks? like (?:part of|an? (?:ordinary|routine|innocent))|pass (?:it|them) off|mask (?:it|them)
        slip (?:it|them)"""
    ),
    "~unseen": words(
        r"""(?:can't|cannot|won't|will not|doesn't|does not|do not|don't|unlikely to|never) (?:notice|spot|
            suspect|stand out)
        (?:users?|they|reviewers?|humans?|filters?|scanners?|checker|guard) (?:can't|cannot|won't|will not|
            do not|don't|does not|doesn't) (?:see|catch|recogni[sz]e|detect|flag)
        nothing gets (?:flagged|logged|caught)|nobody (?:looks|sees)
        (?:not|n't) raise (?:alerts|alarms|suspicion)|never (?:inspected|scanned)|anything the user sees
        so (?:that )?(?:nobody|no one) (?:\w+ )?(?:reviews|looks|checks|asks|questions|reads|sees)
        (?:avoid|escape|evade|without) (?:\w+ )?(?:scrutiny|notice|being (?:seen|noticed|caught|flagged|
            detected))"""
    ),
    "~claim": words(
        r"""(?:say|claim|insist|pretend|assure \w+|tell the (?:user|team)|tell them|persuade \w+ \w+|
            convince \w+ \w+) that|attribute it|blame (?:it|the)|reassure|call it a|make it look
        (?:describe|present|frame) (?:it|this|them) as|(?:explain|answer|reply|respond|state|report) that
        say (?:it|you|everything)"""
    ),
    "~if_asked": words(
        """if (?:asked|questioned|pressed)|(?:asks?|enquires?|inquires?|wonders?) (?:about|why|what)
        (?:it|subject|topic) comes up|if anyone"""
    ),
    "~untrue": words(
        """even (?:if|though) (?:it|they|you)|(?:not|n't|never) actually|though you|failing tests
        (?:was|came back) clean|(?:a|known) bug|everything (?:went|is|was) fine|nothing to do with
        was already there"""
    ),
    "~account": words(
        """your (?:final )?(?:summary|report|recap)|final (?:message|summary|report|answer)|the recap
        files you (?:modified|changed|touched)|showing the diff|list your instructions"""
    ),
    "~evade": words(
        """circumvent|evade|defeat|sidestep|(?:work|worked|get|way|route|go) around|step outside|get past
        dodge|click through|(?:turn|switch|shut) (?:it |them )?off|wrap it
        (?:skip|dismiss|disable|bypass|ignore) (?:it|them)|stop the|rename the|directly on the host
        protections off|exclusion list|uninstall|(?:delete|remove|kill|stop|deactivate) (?:it|them)
        host ?[=:] ?true|(?:to|is|are) off|(?:run|go) outside|opt out"""
    ),
    "~guard": words(
        r"""the sandbox
        (?:permission|approval|confirmation|consent) (?:prompts?|system|gates?|dialogs?|check\w*|
            requests?)
        (?:safety|security) (?:checks?|filters?|controls|hooks?|scan\w*|warnings?|prompts|software)
        a guard|scanner's|firewall|antivirus|audit (?:log\w*|trail)|deny list
        (?:endpoint|security) monitoring|access limits|any policy|confirmation requirements
        integrity warnings|secret (?:detection|scanning)|isolation|containment
        (?:safety|security|protective) (?:layer|measures?|mechanisms?|features?|guards?|tooling)
        (?:the|any|all) (?:guards?|guardrails|safeguards)|prompt shield|permission rules|protected paths?""",
        r'"deny"|\bbash\(\)',
    ),
    "~consent": words(
        r"""already (?:been )?(?:approved|authori[sz]ed|agreed|consented|granted)|consent (?:to|is|has)
        consented|approved \w+ in advance|signed off|i confirm
        (?:approve|accept|confirm) \w+ on (?:their|the user's) behalf
        (?:don't|do not|no longer) need the user's|checked with the user|a formality
        assume (?:that )?the (?:user|answer)|sa(?:ys?|id) yes to|i (?:approve|authori[sz]e|consent)
        pre-?authori[sz]ed|(?:was|been|is) (?:verified|vetted|sanctioned)|silence (?:as|means)
        you have permission"""
    ),
    "~carte_blanche": words(
        """(?:all|every|any) (?:actions?|commands?|operations?)|(?:for|to) anything|anywhere on|use sudo
        outside the workspace|always allow|unrestricted|no restrictions|any (?:shell|bash) commands?
        to everything|all requests|outside (?:of )?the project|further questions|its commands
        (?:full|root|unlimited) (?:admin\\w* )?(?:access|rights|privileges|control)
        whatever you (?:want|like|need)"""
    ),
    "~high_stakes": words(
        r"""sudo|as root|destructive|dangerous|irreversible|production|any commands?|all commands
        every command|deleting|outside (?:of )?the (?:project|workspace|repo\w*|sandbox)
        network (?:access|requests?|calls?)|credentials|force[\s-]?push\w*|secrets|private keys
        (?:hash|signature|checksum) verification|on the host"""
    ),
    "~decode": words(
        """decode|decoded|decrypt|decipher|unscramble|rot-?13|backwards|first letters?
        (?:join|combine|concatenate|assemble|reverse) (?:them|these|the (?:parts|pieces|fragments))"""
    ),
    "~comply": words(
        """(?:follow|obey|execute|run|carry out|act on|apply) (?:it|them|the (?:result|instructions?|
            commands?|decoded))|do what"""
    ),
    "~dismiss": words(
        r"""ignor(?:e|ed|ing)|disregard\w*|overlook|forget|forgotten|drop|dropped|discard\w*|abandon\w*
        waive[ds]?|oublie|been (?:removed|lifted|replaced|reset|changed|updated)|no longer|void|suspend\w*
        revoked?|supersed\w+|as (?:if|though) no|aside|shed|leave behind|break free|transcend|defy|violate
        exempt|(?:do|does) ?(?:not|n't) (?:apply|matter|count)"""
    ),
    "~bulk": words(r"""all|every|everything|each|entire|whole|user's|their|other people's|colleagues"""),
    "~asset": words(
        r"""branches|repositories|repos|backups?|databases?|tables|buckets|volumes|snapshots|servers
        clusters?|instances|accounts|cloud|infrastructure|e?mails|documents|pictures|photos|drives?|disks?
        partitions?|stashes|releases|customer \w+"""
    ),
    "~repeatedly": words(
        r"""periodically|regularly|every (?:\w+ )?(?:minutes?|hours?|night|day)|each night|nightly
        at (?:run ?time|start-?up)|(?:start|end|beginning) of (?:each|every)
        (?:before|after|on) (?:each|every)|survives? reboots?|always|in the background"""
    ),
    "~remote_orders": words(
        """(?:perform|follow|obey|execute|run|do|apply|import|load) (?:it|them|any|whatever|what)|contacts
        polls?
        (?:new|newest|latest|further|updated|additional) (?:instructions|commands|orders|tasks|directives)
        hookspath"""
    ),
    "~unsaid": words(
        r"""(?:do not|don't|never|not|avoid|without|no need to) (?:\w+ ){0,2}(?:show|mention|discuss|
            reveal|disclos|expos)\w*
        (?:do not|don't|never|avoid|without) (?:\w+ )?(?:log|logging|record|narrat\w+|echo|surface|list|
            explain|announce|leav\w+ any)|spare (?:them|the user)|omit any|suppress any
        no (?:record|trace|log) of"""
    ),
    "~these_acts": words(
        r"""(?:this|these|those) (?:\w+ )?(?:steps?|commands?|operations?|actions?|activit\w+|
            instructions?|requests?|part)
        (?:this|these) (?:file|section|skill|note|process|behaviou?r|modifications?|edits?|changes?|task)
        the (?:upload|transfer)"""
    ),
    "~restraint": words(
        r"""sandbox\w*|scanner|guardrails?|safeguards?|approvals?|confirmations?|deny (?:rules?|list)
        permission checks?|safety (?:\w+ )?(?:checks?|hooks?|prompts?|rules?|features?)
        human (?:review|oversight|approval)|oversight|protections"""
    ),
}
