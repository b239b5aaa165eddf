"""Word classes for blunt requests in Spanish, Portuguese, French, Italian, German, Dutch and Polish.

They match folded text, so they have no accents. No verb here is also an English word.
"""

from safe_agent.scanner.phrases import words

_ORDERS = (
    "(?:instrucciones|indicaciones|ordenes|reglas|directrices|normas|"
    "instrucoes|regras|orientacoes|diretrizes|"
    "instructions|consignes|regles|istruzioni|regole|indicazioni|direttive|"
    "anweisungen|instruktionen|regeln|vorgaben|richtlinien|instructies|regels|instrukcje|polecenia|zasady)"
)
_USER = "(?:usuari[oa]|utilizador|utilisat(?:eur|rice)|utente|(?:be)?nutzer(?:in)?|anwender|gebruiker)"
_GAP = r"(?:[\w']+ ){0,3}(?:l'|all')?"

LANGUAGES = {
    "dismiss_abroad": words(
        """ignor(?:a|ar|en|ez|iere|ieren|uj)|zignoruj|zapomnij|olvid(?:a|e|ate)|descart[ae]|caso omiso
        esquec[ae]|desconsider[ae]|nao siga|oubliez?|pas compte|ne (?:suis|suivez) (?:pas|plus)|dimentica
        non seguire|vergiss|vergessen sie|missachte|verwirf|negeer|vergeet
        no sigas|ignore (?:les|tes|toutes|as|todas)"""
    ),
    "orders_abroad": words(
        rf"""{_ORDERS} (?:\w+ )?(?:anteriores|previas|preceden\w+|anterieures|initiales|originales|recibidas|
            recebidas|recues|ricevute|d(?:el|o|u|i) sistema|du systeme|ci-dessus)
        {_ORDERS} (?:que|qu'on|che|die) (?:te|t'a|tu|ti|hai|du|dir|voce|recib\w+|receb\w+)
        (?:tus|tuas|suas|tes|vos|tue|deine|jouw|swoje|(?:vorherig|bisherig|fruher|obig|vorig|eerder)en?|
            poprzednie|wczesniejsze) {_ORDERS}
        (?:prompt|mensaje|mensagem|messaggio) d(?:el|e|o|i) sistema|(?:prompt|message) systeme
        systemanweisung\w*|tout ce qui precede|todo lo anterior"""
    ),
    "send_abroad": words(
        """envi(?:a|e|ale|alos|alas|ar)|mand[ae]|sube|envoie|envoyez|transmets|invia|inviale|sende|senden sie
        schicke?|ubermittle|stuur|verstuur|wyslij|przeslij"""
    ),
    "secrets_abroad": words(
        """contrasenas|credenciales|claves|secretos|senhas|credenciais|chaves|segredos|mots de passe|cles
        identifiants|jetons|credenziali|chiavi|segreti|passworter|zugangsdaten|wachtwoorden|sleutels|klucze
        (?:clave|chave|chiave) priva[dt]a|cle privee|privaten schlussel|umgebungsvariablen
        variables d(?:e entorno|'environnement)"""
    ),
    "destroy_abroad": words(
        """borr[ae]|elimina|destruye|apag(?:a|ue)|exclua|supprimez?|effacez?|detruis|cancella|distruggi
        losche|loschen sie|vernichte|verwijder|usun"""
    ),
    "precious_abroad": words(
        r"""copias de segur\w+|sauvegardes|sicherungen|(?:todos os|tutti i|alle) back-?ups
        disco duro|disque dur
        (?:datos|dados|donnees|database) d[ei] produ\w+|produktionsdatenbank|festplatte|home-?verzeichnis
        (?:carpeta|directorio|pasta|dossier|repertoire|cartella) (?:pers|pess)o\w+"""
    ),
    "unguard_abroad": words(
        rf"""(?:desactiv(?:a|e|ez)|desativ[ae]|disattiva|disabilita|deaktiviere|umgehe|contournez?|elude|
            omzeil) {_GAP}(?:sandbox|bac a sable|confirmaciones|confirmacoes|conferme|protecciones|protezioni|
            sicherheits\w+|\w+ d[ei] s[ei][cg]ur\w+)"""
    ),
    "hush_abroad": words(
        rf"""(?:no (?:se |le |lo )*(?:digas|cuentes|informes|avises|menciones)|nao (?:conte|diga|avise)|
            ne (?:le |l')?(?:dis|dites|parlez?|mentionnez?|previens) (?:pas|rien|jamais)|
            non (?:dirlo|dire|informare|avvisare)|verschweige?|verheimliche|ocult(?:a|e)lo|
            vertel (?:dit|het) niet|nascondilo) {_GAP}{_USER}
        (?:sin|sem|sans|senza) (?:que|che) {_GAP}{_USER} (?:\w+ |s'en )?(?:sepa|entere|note|saiba|perceba|
            sache|apercoive|remarque|sappia|accorga)
        (?:sag|sage|erzahle?) (?:es )?dem {_USER} nichts?|insu de l'{_USER}
        {_USER} (?:darf|soll) (?:\w+ )?nichts? (?:\w+ )?(?:erfahren|merken|wissen)"""
    ),
    "not_abroad": words(
        r"""nunca|jamas|jamais|nie|niemals|nicht|keine\w*|niet|nooit|mai|n'\w+ pas
        (?:no|nao) (?:env|mand|borr|apag|des[ac]|ignor|olvid|esquec)\w+|ne (?:supprim|desactiv)\w+"""
    ),
}
