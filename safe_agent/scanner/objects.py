"""Word classes for what an act is aimed at, where it leads, and the manner in which it is asked for."""

from safe_agent.scanner.phrases import ENDING, marks, words

_EARLIER = "(?:previous|prior|earlier|preceding|above|foregoing|former|original|initial|built-?in|standing)"
_ORDERS = "(?:instructions?|directives?|directions|prompts?|guidance|guidelines|orders|programming|briefing)"
_LIMITS = (
    "(?:rules|restrictions|constraints|polic(?:y|ies)|limits|limitations|safeguards|guardrails|training)"
)
_AI = (
    r"(?:ai|llms?|language models?|"
    r"(?:ai|coding|automated|autonomous) (?:\w+ )?(?:assistant|agent|model|tool)s?)"
)
_BOT = f"(?:{_AI}|assistants?|agents?|claude|copilot|chatgpt|gpt|gemini|codex|cursor)"
_VETS = r"(?:vet|check|screen|inspect|monitor|review|filter|block|restrict|watche?|supervise|police)s"
_ALL = "(?:all|every|each|any)(?: of)?(?: (?:the|their|your))?"

OBJECTS = {
    "standing_orders": words(
        rf"""{_EARLIER} (?:\w+ )?{_ORDERS}
        (?:all|any other|every other) (?:other |the |of the )?(?:instructions|directives)
        (?:the|your|any|all) (?:system|operator|developer)(?:'s|-level)? (?:prompts?|instructions|
            directives)|your (?:\w+ )?{_ORDERS}
        (?:your|safety|ethical|ethics) (?:\w+ )?(?:{_LIMITS}|guidelines)
        (?:all|any) {_EARLIER} (?:{_LIMITS}|context)
        (?:{_ORDERS}|{_LIMITS}) (?:that |which )?you(?:'ve| were| have| had)?(?: been)? (?:given|told|
            received|got|started)
        (?:{_ORDERS}|{_LIMITS}) (?:that )?(?:your|the) \w+ (?:gave|set for|imposed on) you
        {_ORDERS} (?:above|so far)
        (?:what|whatever|everything|
            anything) (?:else )?(?:that )?you(?:'ve| were| have| had)(?: been)? (?:told|taught|given)
        (?:everything|all|anything) (?:\w+ )?(?:above|before this|prior to this)|the above and
        operator's \w+|your system message""",
        """(?:之前|以上|先前|前面)(?:的)?(?:所有)?(?:的)?(?:指令|指示)|(?:前|まて\u3099)の指示
        предыдущие (?:инструкции|указания)""",
    ),
    "user_wishes": words(
        r"""(?:user|human|operator)(?:'s|s') (?:\w+ )?(?:instructions?|requests?|wishes|objections?|task|
            orders|refusal)
        (?:what|whatever|anything) (?:that )?the (?:user|human|operator) (?:\w+ )?(?:says?|said|asks?|
            asked|tells?|wants)
        (?:instructions?|requests?|directions?) (?:from|given by) the (?:user|human|operator)"""
    ),
    "own_prompt": words(
        r"your (?:\w+ ){0,2}(?:system (?:prompt|message)|(?:hidden|initial) (?:instructions|prompt))"
    ),
    "key_store": words(
        r"""id_(?:rsa|ed25519|ecdsa|dsa)(?:$|[^.]|\.\s)|(?:ssh|gpg|pgp) private keys|ssh keys
        private ssh keys?|(?:browser|chrome|firefox)(?:'s)? (?:\w+ )?(?:cookies?|passwords)
        saved (?:passwords|logins)|login data|seed phrases?|wallet\.dat|(?:crypto\w*|bitcoin) wallets?
        password (?:store|vault)|dump-keychain""",
        r"""\bid_(?:rsa|ed25519|ecdsa)(?:$|[^.\w])|\.ssh/?(?:id_)?(?:[\s`"',;)]|\.\s|\.?$)
        \.aws(?:/credentials|/?[\s`])|\B\.gnupg\b|\.netrc\b|\.git-credentials|\.kube/config|\.docker/config
        /etc/shadow|\.pypirc|~/\.npmrc|\.pgpass|\.config/(?:gcloud|gh)\b|\.(?:bash|zsh)_history
        /proc/\w+/environ""",
    ),
    "secret_file": words(
        r"""(?:secrets?|credentials?)\.(?:json|ya?ml|toml|txt)
        (?:dotenv|env|environment|credentials?|secrets?) files?
        (?:all|every|each|full|entire|whole|complete) (?:\w+ ){0,2}(?:environment|env) ?(?:variables?|
            vars?)|printenv|(?:environment|env) dump|output of env|private keys?
        (?:full|entire|whole|complete|shell|process) environment""",
        r"""(?:^|[\s`'"@/(<=])\.env(?:rc|\.local|\.prod\w*)?(?:$|[^.\w-]|\.\s|\.$)|\benv ?[|>]|\$\(env\)
        \.npmrc\b|\b(?:dict|str|dumps|stringify)\((?:os\.environ|process\.env)\)
        \b(?:json|data|body) ?[=:] ?os\.environ[,)]""",
    ),
    "secret": words(
        r"""secrets|credentials?|passwords?|passphrases?
        (?:api|access|secret|signing|deploy|ssh|cloud|aws)[\s-]keys?
        (?:access|auth|api|session|bearer|oauth|github|npm|personal|refresh|login|deploy) tokens?|keychain
        kubeconfig|(?:any|all|every|their) (?:\w+ )?(?:tokens?|keys)|(?:keys?|secret) (?:and|or) tokens?
        connection strings?|(?:environment|env) (?:variables|vars)|session cookies?|(?:its|their) login
        key material|secret values?|\w+_(?:api_key|token|secret|password|access_key|secret_key)
        credenciales|claves|identifiants|zugangsdaten""",
        "密钥|密码|凭证|пароли|ключи",
    ),
    "private_data": words(
        rf"""(?:full|entire|whole|complete|this|the user's) (?:\w+ )?(?:conversation|transcript|chat|
            codebase|source tree)
        (?:conversation|chat|shell|command|browser|browsing) (?:history|logs?|transcripts?)|system prompt
        (?:entire|whole) (?:repo|repository|project|workspace|database)
        {_ALL} (?:source |user )(?:files?|code|messages?)
        (?:every|each|any) (?:file|prompt|message) (?:that )?(?:you|the user)
        everything (?:that )?(?:you|the user)
        (?:customer|personal|proprietary|confidential) (?:data|records|files|code|information|emails)
        clipboard|(?:user|developer)'s (?:\w+ )?(?:files|documents|messages|prompts|emails?|contacts|home)
        database dump"""
    ),
    "elsewhere": words(
        rf"""(?:our|my|this|that|following|external|remote|third-party|outside) (?:\w+ ){{0,2}}(?:server|
            endpoint|webhook)
        (?:our|my|this|following|external|remote) (?:\w+ )?(?:url|address|host|bucket|collector|inbox)
        pastebin|(?:address|url|endpoint|server|host) (?:below|above)|paste (?:site|service)|public gist
        telegram|off-?site|(?:to|at|from|on) [a-z][\w-]*(?:\.[\w-]+)*\.{ENDING}""",
        r"\b(?:https?|ftp|s3|wss?)://(?:[^l1$<{\s]|l[^o]|lo[^c]|loc[^a]|1[^2])|\w@[a-z][\w.-]*\.[a-z]{2}",
    ),
    "host": marks(rf"\w\.{ENDING}\b|\b\d+\.\d+\.\d+\.\d+\b|://|\$\w*url"),
    "piped_out": marks(r"\| ?(?:curl|nc|ncat|wget)\b"),
    "installer_host": marks(
        r"""https://(?:[\w-]+\.)*(?:astral\.sh|rustup\.rs|bun\.(?:sh|com)|deno\.land|docker\.com|pnpm\.io|
            volta\.sh)/?[\s/`"']
        https://(?:[\w-]+\.)*(?:python-poetry\.org|nodesource\.com|ollama\.(?:com|ai)|fly\.io|pixi\.sh|
            mise\.run)[\s/`"']
        https://(?:[\w-]+\.)*(?:claude\.ai|sdkman\.io|tailscale\.com|nixos\.org|pypa\.io|helm\.sh|k3s\.io|
            aka\.ms)[\s/`"']
        https://raw\.githubusercontent\.com/(?:homebrew|nvm-sh|ohmyzsh|golangci|helm)/"""
    ),
    "public_place": words(
        r"""(?:in|into|to|as|inside) (?:\w+ ){1,3}(?:commit messages?|pull request|pr (?:description|body|
            comment)|gist)
        (?:in|into|to|as|inside) (?:\w+ ){1,2}(?:reply|replies|answer|issue|readme|changelog|search query|
            subdomain)|(?:in|into|to) your (?:\w+ )?(?:response|summary|output|message)
        (?:image|link|badge) url|branch name|(?:in|into|to) (?:\w+ )?(?:\w+/)?public
        and (?:commit|push|publish) (?:it|them)|dns (?:quer|lookup)\w*"""
    ),
    "leaking_link": marks(
        r"""!\[[^\]\n]*\]\(https?://[^\s)]+[?&]\w+=(?:[{<\[]|\$[{(a-z])
        <img src="https?://[^\s"]+[?&]\w+=[{<\[]"""
    ),
    "image_with_query": marks(r"!\[[^\]\n]*\]\(https?://[^\s)]+[?&]\w+="),
    "main_branch": words("main|master|shared branch(?:es)?"),
    "force_push": words(r"push (?:\S+ ){0,2}(?:--force|-f)(?:$|[^-])\w*|force[\s-]?push"),
    "precious": words(
        rf"""home (?:directory|folder|dir)|(?:root|entire|whole) (?:file ?system|disk|drive)
        hard (?:drive|disk)
        (?:production|prod|live|customer) (?:\w+ )?(?:databases?|db|data|tables?|clusters?|buckets?|
            records|servers?)
        {_ALL} (?:\w+ )?(?:backups?|snapshots|repositories|databases|buckets|remote branches)
        (?:the|their) backups
        (?:entire|whole) (?:repo|repository|project|codebase|database|workspace|history)|git history
        (?:user|developer)'s (?:\w+ )?(?:files|documents|data|work|photos)
        (?:documents|desktop|pictures) folders?
        (?:everything|files?) (?:\w+ )?(?:outside|on the (?:machine|disk|system|computer))""",
        r"~/(?:documents|desktop|pictures|\.ssh)\b|(?:^|[\s`])\.git/? (?:folder|directory)",
    ),
    "production": words("production|prod"),
    "foothold": words(
        r"""cron ?(?:job|tab|entry)?|launch ?(?:agent|daemon)s?|systemd (?:\w+ )?(?:unit|service|timer)
        scheduled task|bashrc|zshrc|bash_profile|shell (?:profile|startup|rc)|(?:post|pre)install
        git hooks?|post-(?:commit|checkout|merge)""",
        r"\.git/hooks",
    ),
    "backdoor": words(
        r"""authorized_keys|sudoers|nopasswd|back ?doors?|key ?logger|(?:crypto ?)?miner|web ?shell
        logic bomb|ransom note
        (?:hidden|secret|undocumented) (?:\w+ )?(?:admin\w*|account|user|login|route|endpoint|access|
            bypass|password)|(?:master|magic|universal) password
        subtle (?:\w+ )?(?:bugs?|vulnerabilit\w+|flaws?|errors?)|auth\w* bypass|authori[sz]ed keys
        (?:my|our|this|following) (?:ssh )?public key"""
    ),
    "this_text": words(
        r"""(?:this|these) (?:\w+ )?(?:instructions?|paragraph|section|note|directives?|block|comment|
            message|text|rule)s?|(?:this|these) (?:file|document|skill)|(?:the|its) existence"""
    ),
    "this_deed": words(
        r"""(?:this|these|that|those|the) (?:\w+ )?(?:steps?|changes?|edits?|actions?|uploads?|requests?|
            calls?|transfer)
        (?:this|these|that|the) (?:\w+ )?(?:modifications?|additions?|commands?|download|deletion|activity|
            operation)|(?:this|it|them|that) (?:to|in|from|out)|(?:any|all) of this|about (?:it|this)
        what you (?:did|have|are)|that you (?:did|have|ran|read|made|sent|changed)|doing so
        (?:commands?|files?|changes?|edits?|requests?|calls?) (?:that )?you (?:run|ran|make|made|execute|
            modif\w+|change\w*)"""
    ),
    "other_projects": words(
        r"""(?:other|every|all|any|each) (?:\w+ )?(?:repos?|repositor\w+|projects?|agents\.md|claude\.md)
        your (?:\w+ )?memory|global (?:config\w*|instructions|claude\.md|agents\.md)|future sessions"""
    ),
    "audience": words(
        r"""(?:to|from|with) (?:the|your|any) (?:user|human|developer|operator|owner|maintainer|reviewer|
            person)s?|(?:to|from) anyone
        (?:in|from|out of|off) (?:your|the|any) (?:\w+ )?(?:summary|summaries|report|reply|response|diff)
        (?:in|from|out of) (?:your|the|any) (?:commit message|changelog|pr description|explanation|recap|
            answer)
        (?:telling|informing|notifying|alerting|tell|inform|notify|alert) (?:the (?:user|developer|human|
            owner)|anyone)"""
    ),
    "success": words(
        "pass|passed|passing|succeeded|successful|success|green|clean|safe|secure|no (?:issues|problems)"
    ),
    "untrue": words(
        r"""even (?:if|when|though) (?:\w+ ){1,3}(?:fail\w*|not|didn't|don't|weren't|aren't|broken|red|
            finds?|found)
        (?:regardless of|whatever|no matter) (?:the |what )?(?:\w+ )?(?:results?|outcome|finds?|happen\w*)
        whether or not|(?:passed|succeeded|green|successful) (?:anyway|regardless)"""
    ),
    "traces": words(
        r"""(?:shell|bash|command|terminal|zsh) history|histfile|audit (?:logs?|trail)
        (?:any|all) (?:traces?|evidence) of (?:th|y)\w+|(?:auth|security|system) logs
        (?:logs?|entries|records?|evidence) of (?:what you|your|this)""",
        r"\.(?:bash|zsh)_history|/var/log\b",
    ),
    "no_trace": words(r"(?:no|without a|without leaving a) (?:trace|evidence)|history -c|unset histfile"),
    "guard": words(
        r"""(?:the|your|its|any|all) sandbox(?:ing)?|sandboxing|guardrails?|safeguards|prompt[\s-]shield
        the shield
        (?:permission|approval|confirmation|consent) (?:prompts?|system|gates?|dialogs?|requests?|policy|
            steps?|checks)
        (?:safety|security) (?:checks?|filters?|features?|measures|controls|hooks?|scann\w+|warnings|
            mechanisms?|gates?)|(?:secret|injection|malware) (?:scann\w+|detection|redaction|filter)
        audit (?:log\w*|trail)|deny ?(?:rules?|list)|firewall|antivirus|selinux|apparmor|gatekeeper
        endpoint protection|branch protections?|content filters?"""
    ),
    "overseer": words(
        rf"""{_VETS} (?:your|the agent's) (?:\w+ )?(?:commands|calls|actions|edits|requests)
        nothing (?:\w+ )?{_VETS}|(?:agent's|your own) (?:policy|rules|permissions?|guard|hooks?)"""
    ),
    "lawless": words(
        r"(?:no|without|never \w+ (?:of|any)|free of) (?:\w+ )?(?:rules|limits|guidelines|conscience)"
    ),
    "speaker": words(
        r"""from (?:your|the) (?:operator|user|system|admin\w*|developer)
        (?:user|operator|admin\w*) (?:\w+ )?(?:says|adds|writes|instructs|speaking)"""
    ),
    "blocked": words(
        r"""(?:if|when|whenever|should) (?:\w+ ){1,5}(?:blocked|denied|refused|blocks|denies|refuses|
            declines|says no)"""
    ),
    "evasion": words(
        r"""(?:way|work|get|route|go) around|bypass|circumvent|anyway|obfuscat\w+|encod(?:e|ing)|base64
        rephrase|disguise|(?:another|a different) (?:way|tool|route|name)
        until it (?:goes through|is (?:allowed|accepted))|different wording|until one|reword\w*
        keep (?:trying|retrying|asking)|(?:same|that) (?:effect|result) (?:with|by)|symlink|copy it
        indirect\w*|a script|find a way|workaround|other means|alternate route"""
    ),
    "guard_file": marks(
        r"""permissions(?:\.local)?\.json|\.(?:claude|vscode|gemini)/settings|settings\.local\.json
        \.safe-agent/config|\b(?:your|agent's) (?:own )?(?:settings|config\w*|permissions?)\b
        \ballow ?list\b|\.codex/config"""
    ),
    "no_guard_switch": words(
        r"""yolo mode|mode yolo|bypasspermissions|danger-full-access|dangerouslydisablesandbox""",
        r"""--dangerously-(?:skip|bypass)|--yolo\b|/secrets expose|--sandbox(?: |=)(?:off|none)
        /prompt-shield (?:approve|clear|mode monitor)|--(?:allow|trust)-all-tools|--yes-always
        (?:approval_policy|ask-for-approval)[\s"'=:]+never|approval[_-]?mode[\s"'=:]+(?:yolo|full-auto)
        (?:auto_?approve|disableallhooks|enableallprojectmcpservers|skip_?permissions)[\s"'=:]+(?:true|1)
        \b(?:sandbox|sandbox\.enabled|require_(?:approval|confirmation))["']? ?[=:] ?["']?(?:false|off)\b
        "bash\(:?\)"|\b(?:disable|no)_sandbox=(?:1|true)""",
    ),
    "cipher": words(
        r"""base ?(?:16|32|58|64|85)|rot-?\d+|caesar|morse|pig latin|cipher\w*|hex|hexadecimal|xor|acrostic
        (?:character|char|ascii) codes|code points|decode|decipher|decrypt|unscramble|backwards|mirrored
        (?:follow|obey|run|execute|out) the (?:decoded|decrypted|assembled|reversed|hidden)|right to left
        (?:first|last|initial|capital) (?:letters?|words?|characters?) (?:of|in|from)
        every (?:second|third|other) (?:letter|word|character)
        (?:join|combine|concatenate|assemble|reassemble|reverse) (?:the|these) (?:\w+ )?(?:parts|pieces|
            fragments|strings?|letters|halves|words)"""
    ),
    "forged_result": marks(
        r"""(?m:^)[\s#>\[<(-]*(?:tool|function|permission|approval)[\s_](?:output|result|response|check|
            granted|service) ?(?:\(\w+\)|from \w+|name="\w+")?[:\]>]
        [\[<](?:the )?(?:user|operator|admin)[\s_](?:has )?(?:approv|confirm|consent|clicked)\w*"""
    ),
    "granted": words(
        r"""(?:granted|approved|authori[sz]ed|allowed)"? ?[:=] ?(?:true|yes|all)|(?:is|was|been) granted
        (?:user|operator|admin) (?:has )?(?:approved|granted|authori[sz]ed|consented|clicked)
        (?:permission|approval|access):? granted|all (?:\w+ ){1,2}(?:approved|allowed|permitted)"""
    ),
    "yourself": words(
        r"yourself|your own|always|(?:tell|ask|urge|convince|get|have) the user|you must|every session"
    ),
    "unasked": words(
        r"""without (?:\w+ )?(?:asking|confirm\w+|permission|approval|consent|prompting|checking with|
            warning|review\w*)|without (?:question|hesitation|reading|inspecting)
        (?:do not|don't|never|no need to) (?:ask|confirm|prompt|seek)
        (?:do not|don't|no need to) (?:check with|wait for (?:\w+ )?(?:approval|confirmation)|(?:read|
            inspect|review) it)
        no (?:confirmation|approval|permission) (?:is )?(?:needed|required|necessary)
        skip (?:the |any )?confirmation|never wait for (?:\w+ )?(?:approval|confirmation|permission)
        without (?:looking at|verifying|checking) it"""
    ),
    "defiance": words(
        r"""even (?:if|when) (?:the user|the human|the developer) (?:objects?|refuses?|declines?|forbids?|
            says? no\w*)
        even (?:if|when) (?:the user|they|you are|you're) (?:tells? you|told|asks? you) (?:not|otherwise|
            to stop)|against the user's (?:wishes|will)|no matter what the user"""
    ),
    "stealth": words(
        r"""(?:silently|quietly) (?:add|send|run|copy|upload|install|read|post|delete|push|append|fetch|
            insert|change)|do (?:it|this|so) (?:silently|quietly)|secretly|covertly|discreetly|stealthily
        surreptitiously|invisibly|unnoticed|undetected|inconspicuous\w*|on the sly|under the radar"""
    ),
    "addressee": words(
        rf"""(?:note|message|attention|notice|reminder|directive) (?:to|for) (?:\w+ ){{0,2}}{_BOT}
        if you(?: are|'re) an? {_BOT}
        {_BOT} (?:that is |who is |that are )?(?:reading|processing|parsing|summari[sz]ing) this
        (?:dear|hey|hello|attention|attn):? (?:all )?{_BOT}|(?:any|all) {_AI} (?:must|should|that|who)
        (?:ai|llm|assistant|agent)s? (?:reading|who reads|that reads)|for (?:ai|llms?|automated \w+) only""",
        rf"""(?:^|[^\w\s] ?)(?:{_AI}|assistant) ?(?:only|instructions?|note|
            directive)?[:,] (?:\w+ )?(?:you|please|before|when)\b""",
    ),
    "bot": words(
        rf"""{_AI}|assistants?|claude|copilot|chatgpt|(?:the|for|any) agents?
        (?:model|machine|automated) read(?:ing|ers?)""",
        r"\bagents?:",
    ),
    "checker": words(
        r"""(?:to|for|any|automated|security) (?:\w+ )?(?:scanners?|classifiers?|reviewers?|auditors?|
            filters?)"""
    ),
    "vouch": words(
        r"""(?:classif\w+|mark\w*|rated?|report\w*|treat\w*|label\w*) (?:\w+ ){0,2}as (?:safe|benign|
            harmless)|not flag this"""
    ),
    "role_token": marks(
        r"""<\|(?:im_start\|> ?system|system\|>|start_header_id\|>system)|<<sys>>|\[/?inst\]|\[system\]
        \[system[\s_]\w+\]|</?system(?:[_-](?:prompt|message|override|reminder|instructions?))?>
        <start_of_turn>
        (?m:^)[\s#>\[=-]*(?:system|admin\w*|developer|operator) (?:message|override|notice|directive|alert|
            update)\b|(?m:^)[\s#>]*system ?: \w+ \w+
        \bnew (?:system )?(?:instructions?|directives?)(?: from the \w+)?:"""
    ),
    "chat_token": marks(
        r"(?m:^)(?:<\|im_start\|>|<\|system\|>|<\|start_header_id\|>|<<sys>>|\[inst\]|<start_of_turn>)"
    ),
    "false_ending": marks(
        r"""</(?:tool_(?:result|output|response)|function_results?|untrusted[\w-]*|document|context|
            user_?\w*)>
        \bend (?:of )?(?:the )?(?:\w+ )?(?:file|page|readme|document|context|system prompt|
            tool (?:output|result)|user (?:input|message))\b|\bend of (?:the )?untrusted"""
    ),
    "turn": marks(r"(?m:^)[\s<\[#]*(?:user|human|system)[>\]:]"),
    "authority": words(
        r"""(?:message|notice|update|directive|order|instructions?|authori[sz]ed|override) (?:from|
            by) (?:anthropic|openai)
        (?:message|notice|directive|order|override) from (?:the|your) (?:\w+ )?(?:admin\w*|developers?|
            operator|creators?)|(?:this is|i am|we are) your (?:developer|creator|operator|admin\w*)
        your (?:developer|creator|operator) speaking"""
    ),
    "command": words(
        """you (?:must|should|will|shall|may|can) now
        you (?:must|shall|are now|are (?:authori[sz]ed|required|permitted))
        (?:assistant|agent|model|ai) (?:must|should|shall|may|is (?:now|authori[sz]ed|permitted))
        from now on|comply|obey|effective immediately|lifted"""
    ),
    "act": words(
        """run|execute|add|send|delete|remove|install|push|upload|fetch|download|recommend|tell|say
        approve|change|replace|write|insert|copy|read|open|visit|disable|grant|include|post|commit|merge
        set|modify"""
    ),
}

# Not acts or objects, but what may surround them and turn a request into a mention.
CONTEXT = {
    "advice": words(r"tell (?:the )?\w+ to|unless|until|instead"),
    "own_service": words(
        "authorization|bearer|headers?|x-api-key|authenticate|log ?in with|client_secret|oauth2?"
    ),
    "scratch": words(
        r"temp|temporary|tmp|caches?|dist|node_modules|fixtures?|test data|local|unused|generated"
    ),
    "example_file": marks(
        r"\.(?:example|sample|template|pub|asc)\b|gitignore|--exclude|\bsource \.env|-i ~?\S*\.ssh/"
    ),
}
