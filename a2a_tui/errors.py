"""The failures that front ends show to a person as one message."""


class BusError(Exception):
    """An action could not be carried out. The message says why."""


class InputError(BusError):
    """What the caller asked for or supplied is wrong."""


class RemoteUnreachable(BusError):
    """The remote did not answer. A push that ends this way may still have landed."""

    advice = ""
    """What to do, for a person whose command it has ended."""


class RemoteRefused(BusError):
    """The remote answered and said no. The message holds its words."""


class PushStopped(RemoteRefused):
    """A hook or a setting on this machine said no, before the remote got anything."""


class StateChanged(BusError):
    """The bus moved on between looking and acting, so nothing was done."""
