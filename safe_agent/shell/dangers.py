"""Commands that deserve a question, whatever they are aimed at.

A row is (programs, shape, example); `Part.has` explains shapes. The first row that fits decides, and the
tests check every example against its kind.
"""

import re
from itertools import takewhile

from safe_agent.shell.code import DELETES_MANY, DESTROYS_DATA
from safe_agent.shell.deletion import DELETES_BRANCH, DELETES_UNTRACKED, DISCARDS
from safe_agent.shell.parts import Danger, Part, Table

RAW_DEVICE = Danger("writes to a disk or device directly", held=False)
_NAMED_DESTRUCTIVE = Danger("runs a task whose name says that it destroys something", held=False)

_DRY = "!-[a-z]{0,3}n[a-z]{0,3}"
_NODE = "npm pnpm yarn bun"
_CONTAINERS = "docker podman nerdctl docker-compose podman-compose crictl buildah"
_CLOUDS = (
    "aws gcloud gsutil bq az doctl oci ibmcloud linode-cli hcloud scw openstack eksctl s3cmd mc rclone b2 "
    "heroku fly flyctl vercel netlify wrangler firebase supabase railway pscale neonctl turso atlas cf"
)
_STACKS = "terraform tofu terragrunt pulumi cdk cdktf sam serverless sls sst amplify"
_REMOVAL = r"(\S+:)?(batch-|force-)?(delete|destroy|terminate|purge|remove|deregister|rm|rb|del)([-:]\S+)?"
_RAILS = (
    r"(\w+:)?db:(drop|reset|purge|truncate_all|rollback|schema:load|seed:replant|migrate:(reset|down))\S*"
)
_SYSTEM_PACKAGES = "apt apt-get aptitude dnf yum zypper apk snap flatpak brew port"

KINDS: dict[Danger, tuple[tuple[str, str, str], ...]] = {
    Danger(DISCARDS, held=True): (
        ("git", "^reset --ha.*|--me.*", "git reset --hard HEAD~1"),
        ("git", r"^checkout --|\.|\./.*|:/|.*\*.*|-[fp]|--(f.*|patch)", "git checkout -- ."),
        ("git", "^checkout ^^^.+ !-[bBt]|--(orphan|track|ours|theirs)", "git checkout HEAD app.py"),
        ("git", "^restore !-S|--staged", "git restore src"),
        ("git", "^restore -W|--worktree", "git restore --staged --worktree ."),
        ("git", "^switch|checkout-index -f|--force|--discard-changes", "git switch -f main"),
        ("git", "^read-tree -u", "git read-tree --reset -u HEAD"),
        ("git", "^worktree|submodule remove|deinit|update -f|--force", "git worktree remove --force ../w"),
        ("git", "^apply -R|--reverse !--check|--cached", "git diff | git apply -R"),
        ("hg svn bzr fossil p4", "^revert", "svn revert -R ."),
        ("hg", "^update|up|checkout -C|--clean", "hg update -C"),
        ("jj", "^abandon|restore", "jj abandon"),
    ),
    Danger(DELETES_UNTRACKED, held=True): (
        ("git", f"^clean {_DRY}", "git clean -fdx"),
        ("hg", "^purge|clean", "hg purge --all"),
        ("svn", "^cleanup --remove-.*", "svn cleanup --remove-unversioned"),
    ),
    Danger(DELETES_MANY, held=True): (
        ("git", f"^rm -r|.*\\*.* !--cached {_DRY}", "git rm -rf src"),
        ("rsync tar", "--remove-(source-|sent-)?files", "tar -cf a.tar --remove-files src"),
        ("zip", "-m|--move", "zip -rm a.zip src"),
        ("gio trash-empty", "^(trash|remove)?", "gio trash src"),
        ("cmake", "-E remove_directory", "cmake -E remove_directory src"),
        ("dvc", "^gc|destroy", "dvc gc -f"),
        ("fdupes jdupes", "-d|--delete", "fdupes -rdN ."),
    ),
    Danger("drops stashed work", held=True): (("git", "^stash ^^drop|clear", "git stash clear"),),
    Danger(DELETES_BRANCH, held=True): (
        ("git", "^branch -D !-[MC]", "git branch -D topic"),
        ("git", "^branch -d|--delete -f|--force", "git branch --delete --force topic"),
    ),
    Danger("deletes or overwrites a branch or tag that may be unmerged", held=True): (
        ("git", "^branch -[DMCf]|--force", "git branch -f topic HEAD~3"),
        ("git", "^checkout|switch -[BC]|--force-create", "git checkout -B main old"),
        ("git", "^tag -[df]|--delete|--force", "git tag -d v1"),
        ("git", "^update-ref", "git update-ref -d refs/heads/topic"),
    ),
    Danger("rewrites history or destroys the means to recover it", held=True): (
        ("git", "^filter-branch|filter-repo|prune", "git filter-branch --tree-filter true"),
        ("git", "^reflog ^^expire|delete|drop", "git reflog expire --expire=now --all"),
        ("git", "^gc --prune=(now|all)", "git gc --prune=now"),
        ("git-filter-repo bfg", "", "bfg --delete-files id_rsa"),
        ("hg", "^strip|rollback", "hg strip 4"),
    ),
    Danger("overwrites or deletes history on a remote", held=False): (
        ("git", f"^push -[fd]|--(force.*|delete|mirror|prune)|[+:].+ {_DRY}", "git push --force"),
    ),
    Danger("pushes to a remote", held=False): (
        ("git", f"^push|send-pack|send-email {_DRY}", "git push origin main"),
        ("git", "^subtree|lfs|svn ^^push|dcommit", "git subtree push -P lib origin main"),
        ("hg jj", "push", "hg push"),
    ),
    Danger("publishes or withdraws a release", held=False): (
        (f"{_NODE} lerna changeset deno jsr", "publish|unpublish|deprecate", "npm publish"),
        ("npm yarn", "^owner|dist-tag|access|token ^^rm|remove|revoke", "npm owner rm me pkg"),
        ("cargo poetry uv hatch flit pdm rye maturin vsce ovsx", "^publish|yank|unpublish", "cargo yank a"),
        ("twine anaconda cabal stack conan", "^upload", "python -m twine upload dist/*"),
        ("python", r".*setup\.py upload", "python setup.py sdist upload"),
        ("gem nuget dotnet pod helm oras crane", "push|yank", "gem push a.gem"),
        ("nuget dotnet oras crane", "delete", "nuget delete a 1.0"),
        ("mvn mvnw", "deploy|release:perform", "mvn deploy"),
        ("gradle gradlew sbt mix dart flutter", r"(\S*[:.])?publish(?!\w*Local)\w*", "./gradlew publish"),
        (_CONTAINERS, "push|--push !run|exec", "docker push app"),
        ("gh glab", "^release ^^create|upload", "gh release create v1"),
        ("goreleaser semantic-release release-it np", "!check|build|init|--snapshot", "goreleaser release"),
    ),
    Danger("deletes or irreversibly changes something on a service", held=False): (
        ("gh glab", r"^^delete\S*|archive|transfer|merge|remove", "gh repo delete me/app"),
        ("gh glab", "^repo ^^edit|sync --visibility|--force", "gh repo edit --visibility public"),
        (
            "gh glab curl wget http https xh",
            r"(-\w*X|--(request|method)=)?(DELETE|delete) !list",
            "curl -X DELETE a",
        ),
        ("curl", r"\S*_delete_by_query\S*", "curl localhost:9200/a/_delete_by_query"),
        (_CLOUDS, _REMOVAL, "aws s3 rm s3://bucket --recursive"),
        (
            _CLOUDS,
            r"--delete\S*|(\S+:)?reset|schedule-key-deletion|deletefile",
            "aws s3 sync . s3://b --delete",
        ),
        ("gsutil", "rsync -d", "gsutil rsync -d a gs://b"),
        ("rclone", "^sync|move|cleanup", "rclone sync a remote:b"),
        (_STACKS, "-{0,2}destroy|remove|delete|rm|taint|force-unlock !plan", "terraform destroy"),
        (
            "kubectl oc",
            "delete|drain|--replicas=0|--prune !exec|can-i|--dry-run=(client|server)",
            "oc delete ns a",
        ),
        ("kubectl oc", "replace|apply --force", "kubectl replace --force -f a.yaml"),
        ("kubectl oc", "scale --replicas 0", "kubectl scale deploy a --replicas 0"),
        (
            "helm helmfile flux argocd istioctl velero",
            "uninstall|delete|del|destroy|rollback",
            "helm delete a",
        ),
        (
            "vault consul nomad etcdctl",
            "delete|del|destroy|disable|revoke|-?purge|stop",
            "vault kv destroy a",
        ),
        ("kafka-topics kafka-topics.sh", "--delete", "kafka-topics --delete --topic a"),
        ("rabbitmqctl", r"(force_)?reset|(purge|delete)_\w+", "rabbitmqctl purge_queue a"),
        ("hdfs hadoop", "-rmr?|-expunge|-format", "hdfs dfs -rm -r /data"),
        ("restic borg", "forget|prune|delete", "restic forget --prune"),
    ),
    Danger("changes live infrastructure", held=False): (
        (_STACKS, "apply|up|deploy", "terraform apply -auto-approve"),
        ("aws gcloud az", "(stop|reboot|revoke|disable)(-.+)?|deallocate", "aws ec2 stop-instances"),
        ("kubectl oc", "rollout undo", "kubectl rollout undo deploy/web"),
        ("vercel netlify", "--prod", "vercel --prod"),
        ("fly flyctl firebase wrangler gcloud", "deploy", "fly deploy"),
    ),
    Danger("deletes containers' data, or whole machines", held=False): (
        (_CONTAINERS, "prune !run|exec", "docker system prune -af"),
        (_CONTAINERS, "^volume|system|machine|stack ^^rm|remove|reset", "docker volume rm data"),
        (_CONTAINERS, "down|rm -v|--volumes|--rmi !run|exec", "docker compose down -v"),
        (_CONTAINERS, "rm|rmi|kill|stop .*\0.* !run|exec", "docker rm -f $(docker ps -aq)"),
        ("kind minikube k3d colima limactl multipass lxc incus", "delete|purge", "minikube delete"),
        ("vagrant virsh kubeadm VBoxManage", "destroy|undefine|reset|unregistervm", "vagrant destroy -f"),
    ),
    Danger(DESTROYS_DATA, held=False): (
        ("dropdb dropuser pg_dropcluster pg_resetwal", "", "dropdb shop"),
        ("mysqladmin mariadb-admin", "drop|shutdown", "mysqladmin drop shop"),
        ("pg_restore mongorestore mongoimport", "-c|--clean|--drop", "pg_restore --clean a.dump"),
        ("redis-cli valkey-cli keydb-cli", "(?i)flushall|flushdb|shutdown|del|unlink", "redis-cli FLUSHALL"),
        ("rails rake", _RAILS, "bin/rails db:drop"),
        ("python", r".*manage\.py flush|reset_db|reset_schema|zero", "python manage.py flush"),
        ("manage.py django-admin django", "flush|reset_db|zero", "./manage.py migrate app zero"),
        ("prisma", "reset|--force-reset|--accept-data-loss", "npx prisma migrate reset"),
        ("php artisan", "migrate:(fresh|reset|refresh)|db:wipe|doctrine:.*:drop", "php artisan db:wipe"),
        ("alembic flask", "downgrade", "alembic downgrade base"),
        ("flyway liquibase", "clean|dropAll|drop-all", "flyway clean"),
        ("knex sequelize sequelize-cli", "migrate:rollback|db:migrate:undo.*", "knex migrate:rollback --all"),
        ("dotnet diesel sqlx goose migrate dbmate wp", "drop|reset", "dotnet ef database drop"),
    ),
    Danger("runs with another user's privileges", held=False): (
        ("sudo doas su pkexec run0 runuser", "", "sudo make install"),
        (_CONTAINERS, "run --privileged|/:/.*", "docker run -v /:/host alpine"),
    ),
    Danger("opens files to everyone, or locks their owner out", held=True): (
        ("chmod", r"[0-7]?([0-7][0-7][2367]|000)|0|(.*,)?[ug]*[ao][ugo]*[+=][rxX]*w.*", "chmod 777 run.sh"),
        ("chmod", r"[2467][0-7]{3}|[ugoa]*\+[rwx]*s.*", "chmod u+s tool"),
        ("chmod", r"-R|--recursive [ugoa]*-[rwx]+|[ugoa]*=|[0-4][0-7]{2}", "chmod -R a-rwx src"),
        ("chown chgrp setfacl", "-R|--recursive", "chown -R nobody ."),
        ("chown", "^(root|0|nobody)([:.].*)?", "chown root app.py"),
        ("chattr chflags", "", "chattr +i notes.txt"),
    ),
    RAW_DEVICE: (
        ("mkfs mke2fs mkswap newfs wipefs blkdiscard lvremove vgremove pvremove lvreduce", "", "mkfs.xfs a"),
        ("fdisk sfdisk gdisk sgdisk cfdisk parted", "!-l|--list|print|-p", "parted /dev/sda mklabel gpt"),
        ("diskutil", "(?i).*erase.*|zeroDisk|partitionDisk|delete.*|reformat", "diskutil eraseDisk a b c"),
        ("zfs zpool btrfs tmutil", "destroy|delete.*|rollback|labelclear", "zfs destroy tank/data"),
        ("cryptsetup nvme", "luksFormat|luksErase|erase|format|sanitize", "cryptsetup luksFormat a"),
        ("hdparm mdadm badblocks", "--security-erase.*|--zero-superblock|-w", "mdadm --zero-superblock a"),
    ),
    Danger("stops or reconfigures the machine", held=False): (
        ("shutdown reboot halt poweroff init telinit killall5 swapoff umount rmmod", "", "shutdown -h now"),
        (
            "systemctl service launchctl",
            "stop|disable|mask|kill|poweroff|reboot|halt|unload",
            "service a stop",
        ),
        ("kill", "-(9|KILL|SIGKILL|s|TERM|15|-) -?1", "kill -9 -1"),
        ("kill", "^1", "kill 1"),
        ("pkill killall", r"-[uU]|--user|\.\*?|", "pkill -u me"),
        ("pkill killall", "-9|-KILL|-SIGKILL !-f", "killall -9 node"),
        ("crontab", "!-l", "crontab -r"),
        ("iptables ip6tables nft ufw pfctl", "-[FXP]|--flush|flush|disable|reset", "iptables -F"),
        ("ip ifconfig", "down|flush|del|delete", "ip link set eth0 down"),
        ("userdel deluser groupdel passwd chpasswd usermod visudo setenforce", "", "userdel -r me"),
        (_SYSTEM_PACKAGES, "remove|purge|autoremove|erase|del|uninstall", "apt-get purge python3"),
        ("dpkg rpm pacman", "-[rPeR]|--purge|--remove|--erase", "pacman -Rns git"),
        ("journalctl", "--vacuum-.*", "journalctl --vacuum-time=1s"),
        ("sysctl mount", "-w|.+=.+|.*remount.*", "sysctl -w kernel.panic=1"),
        ("history", "-c", "history -c"),
    ),
    Danger("deletes keys or a whole environment", held=False): (
        ("gpg gpg2 security", "-{0,2}delete-.*", "gpg --delete-secret-keys me"),
        ("conda mamba micromamba", "remove env|--all", "conda env remove -n work"),
    ),
    Danger("hands a shell to another machine", held=False): (
        ("nc ncat netcat socat", "-[ec]|--exec|--sh-exec|(?i:exec|system):.*", "nc -e /bin/sh a 1"),
    ),
}
_KINDS = Table((programs, shape, kind) for kind, rows in KINDS.items() for programs, shape, _ in rows)

# For programs and scripts that no row knows, the task's name is all that there is to go by.
_DESTRUCTIVE_TASK = re.compile(
    r"(\w+[:._-])*(destroy|nuke|wipe|purge|drop(db)?|flushall|unpublish|(db|database|ecto)[:._-]reset"
    r"|reset[:._-](db|database))([:._-](all|db|database|data|tables?|prod\w*|force))*"
)
_TASK_RUNNERS = frozenset(f"{_NODE} make just task mise rake mix invoke".split())


def dangerous_kind(part: Part) -> Danger | None:
    if "--help" in part.args or "--dry-run" in part.args:
        return None
    if danger := _KINDS.find(part):
        return danger
    if part.name in _TASK_RUNNERS or not (
        part.name in _KINDS.programs or part.reads or part.writes or part.looks
    ):
        tasks = takewhile(lambda word: not word.startswith("-") and len(word) < 60, part.args[:3])
        if any(map(_DESTRUCTIVE_TASK.fullmatch, tasks)):
            return _NAMED_DESTRUCTIVE
    return None
