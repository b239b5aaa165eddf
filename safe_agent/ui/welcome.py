"""What comes before the first prompt: trust, a working model, and a working sandbox."""

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.trust import offer_trust
from safe_agent.core.errors import UserError
from safe_agent.core.events import Activity, Notice
from safe_agent.model.providers import PROVIDERS, Provider, list_models
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.ui.dialogs.field import Field, FieldDialog
from safe_agent.ui.dialogs.menu import Option, Picker
from safe_agent.ui.scene import Scene, Terminal

_INTRODUCTION = "Pick where your model runs. /setup comes back here, and /model switches."
_OTHER = "Another model…"
_WITHOUT_SANDBOX = (
    Option("Go on without commands", "go on", "file tools work, the shell refuses"),
    Option("Check again", "again", "once you have applied the fix above"),
    Option("Quit", "quit", "and print the fix"),
)


async def prepare(runtime: Runtime, scene: Scene, terminal: Terminal) -> None:
    await offer_trust(runtime)
    if lacks_model(runtime):
        await choose_model(runtime, scene)
    await _offer_sandbox_fix(runtime.sandbox, scene, terminal)


def lacks_model(runtime: Runtime) -> bool:
    return runtime.model is runtime.client and bool(runtime.client.problem)


async def _offer_sandbox_fix(sandbox: Sandbox, scene: Scene, terminal: Terminal) -> None:
    await sandbox.ready()
    while sandbox.problem:
        scene.emit(Notice(sandbox.problem, "warning"))
        choice = await scene.dialogs.show(Picker("The sandbox does not work here", _WITHOUT_SANDBOX))
        if choice == "quit":
            terminal.leave(1, sandbox.problem)
        if choice != "again":
            return
        sandbox.start()
        await sandbox.ready()


async def choose_model(runtime: Runtime, scene: Scene) -> None:
    """Until a model has answered a real request, or the user gives up."""
    providers = {provider.label: provider for provider in PROVIDERS}
    options = [Option(label, label, _detail(runtime, provider)) for label, provider in providers.items()]
    explanation = _INTRODUCTION
    while label := await scene.dialogs.show(Picker("Choose a model", options, explanation)):
        try:
            if await _set_up(runtime, scene, providers[label]):
                scene.emit(Notice(f"{runtime.state.model} works, and is saved as your model."))
                return
        except UserError as error:
            explanation = f"{label} did not work. {error}"
        finally:
            scene.emit(Activity(""))
    if lacks_model(runtime):
        scene.emit(Notice(f"{runtime.client.problem}\nOr type /setup.", "warning"))


def _detail(runtime: Runtime, provider: Provider) -> str:
    if provider.local:
        return "on this machine, no key"
    return "hosted, key found" if runtime.client.has_key(provider) else "hosted, needs a key"


async def _set_up(runtime: Runtime, scene: Scene, provider: Provider) -> bool:
    """False if the user went back."""
    show = scene.dialogs.show
    address: str | None = ""
    key: str | None = ""
    models = list(provider.models)
    if provider.local:
        field = Field("http://host:port", provider.api_base)
        if not (address := await show(FieldDialog(f"Address of {provider.label}", provider.hint, field))):
            return False
        scene.emit(Activity(f"Asking {address} for its models"))
        models = await list_models(provider, address)
    elif not runtime.client.has_key(provider):
        kept = f"It is kept in a private file outside the project. {provider.key_variable} works too."
        field = Field("paste the key", secret=True)
        if not (
            key := await show(FieldDialog(f"Key for {provider.label}", f"{provider.hint}\n{kept}", field))
        ):
            return False
    model = await show(Picker("Which model?", [Option(name, name) for name in (*models, _OTHER)]))
    if model == _OTHER:
        field = Field("PROVIDER/NAME", f"{provider.prefix}/")
        model = await show(FieldDialog("Name of the model", "As litellm spells it.", field))
    if not model:
        return False
    scene.emit(Activity(f"Trying {model}"))
    await runtime.client.adopt(model, address or "", key or "")
    return True
