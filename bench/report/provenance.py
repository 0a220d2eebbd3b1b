"""The section that says how a study was made, and how to make it again."""

from bench.report.model import Block, Code, Section, Text
from bench.store.reading import Records


def provenance(records: Records) -> Section:
    blocks: list[Block] = []
    if command := records.command["recipe"].get("command"):
        blocks += [Text("This command makes it again:"), Code(command)]
    for task, about in records.tasks.items():
        if about["notes"]:
            blocks += [Text(f"What was understood of {task}:"), Code("\n".join(about["notes"]))]
    for name, about in records.surrogates.items():
        if settings := about["options"] | about["settings"]:
            blocks.append(Text(f"{name} is {about['reference'] or 'an object'} with {settings}."))
    described = [
        f"{e['processor']}, {e['cores']} cores, {e['system']}, on {e['started'][:10]}; "
        + ", ".join(f"{name} {version}" for name, version in e["versions"].items())
        for e in records.environments
    ]
    return Section("How it was made", blocks + [Text(f"Run on {text}.") for text in dict.fromkeys(described)])
