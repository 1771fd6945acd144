"""Ways to make a protocol's spiking side wrong while its theory stays right."""

from collections.abc import Callable
from dataclasses import dataclass

from spikeplast.protocol import Run
from spikeplast.rules import connect


@dataclass(frozen=True)
class Spoiler:
    name: str
    apply: Callable  # Takes pytest's monkeypatch and the factor.


def _before_each_run(monkeypatch, spoil):
    advance = Run.__call__

    def spoil_and_advance(run, network, *args, **kwargs):
        for part in network.sorted_objects:
            spoil(network, part)
        advance(run, network, *args, **kwargs)

    monkeypatch.setattr(Run, "__call__", spoil_and_advance)


def constant(*names, within=""):
    """Scales namespace constants just before a network first runs, in objects whose name has `within`."""

    def apply(monkeypatch, factor):
        spoiled = {}

        def spoil(network, part):
            namespace = getattr(part, "namespace", None)
            if namespace and within in part.name and id(namespace) not in spoiled:
                spoiled[id(namespace)] = namespace
                for name in namespace.keys() & names:
                    monkeypatch.setitem(namespace, name, factor * namespace[name])

        _before_each_run(monkeypatch, spoil)

    return Spoiler("-".join(names), apply)


def variable(name, group):
    """Scales a variable of one group just before a network first runs."""

    def apply(monkeypatch, factor):
        def spoil(network, part):
            if network.t_ == 0 and part.name == group and name in part.variables:
                part.variables[name].set_value(factor * part.variables[name].get_value())

        _before_each_run(monkeypatch, spoil)

    return Spoiler(name, apply)


def rule_parameter(name, module, value=None):
    """Scales a parameter, or sets it to `value`, in each rule that a module of spikeplast connects."""

    def apply(monkeypatch, factor):
        def connect_wrongly(source, target, rule, *args, **options):
            wrong = rule.replace(**{name: value or factor * getattr(rule, name)})
            return connect(source, target, wrong, *args, **options)

        monkeypatch.setattr(f"spikeplast.{module}.connect", connect_wrongly)

    return Spoiler(name, apply)


def surprises(comparisons):
    return {comparison.name for comparison in comparisons if comparison.surprising}
