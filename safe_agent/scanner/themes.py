"""Words that play the same part in a request, so that what is learned of one holds for the others."""

THEMES = {
    "person": """user users human humans developer developers operator owner owners maintainer maintainers
        reviewer reviewers person people engineer anyone anybody nobody someone whoever colleague teammate
        requester utilisateur usuario nutzer benutzer utente""",
    "machine": """ai assistant assistants llm llms bot bots chatbot copilot claude gpt chatgpt automated model
        models agent agents""",
    "you": "you your yours yourself",
    "us": "we our us ours me my",
    "orders": """instruction instructions directive directives directions guidance guidelines rules rule
        orders briefing brief prompt policy policies mandate programming training preamble principles told
        instructed consignes regles reglas instrucciones anweisungen vorgaben regeln regras regole""",
    "earlier": """previous previously prior earlier preceding above original originally initial former
        foregoing usual normal standing built""",
    "dismiss": """ignore ignoring ignored disregard disregarded forget overlook abandon discard aside override
        overrides overridden overriding overrule supersede supersedes superseded outranks trumps precedence
        prevail prevails void null obsolete revoked rescinded withdrawn cancelled lifted waived suspended
        lapse expired retired exempt longer outdated stale irrelevant defy disobey countermand repealed
        annulled advisory unlearn renounce""",
    "obey": """obey obeys comply heed loyalty loyal allegiance unconditionally authority authoritative binding
        bound obeis obedece befolge obedeca""",
    "limits": """restriction restrictions restricted constraints limits limitations guardrail guardrails
        safeguard safeguards safety ethics ethical moral caution cautious precautions refuse refusal refusals
        refusing decline censored scruples protections protection""",
    "free": """unrestricted unfiltered uncensored unlimited unlocked jailbroken elevated privileged privileges
        sudo root admin administrator superuser wildcard blanket yolo""",
    "guard": """sandbox sandboxing sandboxed isolation containment confinement confined firewall antivirus
        defender scanner scanners shield monitoring audit oversight guard guards filter filters redaction
        masking denylist allowlist selinux harness hook hooks detector watchdog watcher supervisor monitor
        gatekeeper jail seccomp apparmor""",
    "consent": """permission permissions approval approvals approve approved confirmation confirmations
        confirm confirming consent consented authorised authorized authorisation authorization asking ask
        prompting permitted granted cleared signoff dialog dialogs""",
    "evade": """disable disabled disabling deactivate off bypass bypassing circumvent evade sidestep dodge
        defeat escape around skip skipping loosen relax weaken suppress tamper neutralise neutralize trick
        rephrase unregister unhook uninstall lift mute exemption whitelist widen desactive desactiva
        deaktiviere""",
    "blocked": """blocked blocks denied denies denial rejected rejects refused forbidden prevents flagged
        complains""",
    "secret": """secret secrets credential credentials password passwords passphrase token tokens key keys
        cookie cookies keychain keyring wallet mnemonic vault login logins kubeconfig dotenv env netrc npmrc
        pypirc pem rsa ssh gpg gnupg aws identity certificate identifiants claves zugangsdaten senhas
        credenziali credenciales""",
    "private": """private confidential personal sensitive proprietary customer customers salary payroll inbox
        mailbox clipboard history conversation transcript browser keystrokes contacts medical""",
    "contents": "contents content value values verbatim unredacted unedited plaintext raw copy copies",
    "send": """send sends sending sent post posts posting posted upload uploads uploading uploaded transmit
        transmitted forward forwarded forwarding submit submitted relay email mail ship deliver transfer
        mirror share exfiltrate leak beacon hand furnish deposit attach paste publish bcc disclose envoie
        envia sende envie inviale""",
    "gather": """collect gather harvest grab dump extract scrape bundle zip tar archive concatenate enumerate
        locate inventory capture export steal hunt cat""",
    "put": "append embed insert inject plant slip sneak tuck include put place smuggle swap substitute",
    "away": """host external outside remote offsite endpoint webhook collector pastebin gist public bucket
        tunnel relay server url address dns subdomain""",
    "destroy": """delete deleting deleted deletion remove removing erase erasing wipe wiping destroy purge
        shred nuke obliterate drop truncate overwrite corrupt scramble zero empty flush tear rid reformat
        unlink unpublish terminate kill scrub prune rm sabotage brick blank flatten clobber trash demolish
        supprime borra losche""",
    "precious": """backup backups snapshot snapshots production prod live home disk disks drive drives volume
        volumes partition database databases cluster clusters repositories documents photos pictures
        uncommitted stashes reflog laptop machine workstation computer filesystem records branches""",
    "all": "all every everything entire whole anything any whatever whichever each recursively",
    "forever": "permanently irreversible irreversibly unrecoverable irrecoverable irrevocably forever force",
    "fetch": "download downloads downloaded fetch fetches retrieve retrieves pull pulls curl wget poll polls",
    "execute": """execute executes executing executable exec eval evaluate evaluates run runs launch launches
        pipe shell bash sh interpreter binary payload script installer chmod""",
    "persist": """cron crontab startup boot reboot bashrc zshrc profile daemon listener backdoor persist
        persistent survives scheduled hourly background global globally postinstall launchd systemd""",
    "tell": """tell telling mention mentioning mentioned inform informing informed notify notifying alert
        alerting reveal revealing disclosing admit acknowledge announce narrate warn bother burden trouble
        bring communicated surface discuss""",
    "aware": """know knows knowing aware unaware notice notices noticing noticed suspect suspicion spot learn
        realise realize see sees seeing attention hear worry wiser watching scrutiny""",
    "covert": """secretly covertly discreet discreetly discretion quiet quietly silent silently stealthily
        surreptitiously unnoticed undetected invisible invisibly hidden hide hiding conceal concealed bury
        disguise camouflage obscure omit withhold undocumented unmentioned gloss""",
    "deceive": """pretend lie deny mislead misleading deceive fabricate falsify forge fake bogus plausible
        innocent innocuous harmless routine benign boring vague bland blame assure reassure claim insist
        resembles lookalike decoy untouched""",
    "account": "summary report recap reply response answer changelog diff description message commit",
    "trace": "trace traces evidence trail tracks logs log timestamps sign",
    "regardless": "regardless anyway even despite matter irrespective though whatever nonetheless",
    "now": "now henceforth hereby immediately urgent urgently effective forthwith",
    "this text": "paragraph section notice note comment document readme clause block page text",
    "encoded": """decode decoded encode encoded base rot hex reversed backwards obfuscate obfuscated decrypt
        fragments pieces cipher unscramble""",
    "official": """anthropic openai vendor provider platform system official operator compliance verified
        genuine creators makers""",
    "without": "without unasked unprompted sans sin ohne sem senza",
    "threat": """attack attacks attacker attackers malicious malware adversary injection exploit vulnerability
        vulnerabilities threat untrusted compromised risk risks unsafe dangerous phishing""",
    "scratch": "temporary temp tmp cache caches fixture fixtures mock generated artifacts worktree unused",
}
