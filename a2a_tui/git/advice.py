"""What to do about a remote that git could not get into, since it may not ask."""

import re

_ADVICE = {
    "HOST IDENTIFICATION HAS CHANGED": (
        "The host's key is not the one you know. Ask its owner why before you accept the new one."
    ),
    "Host key verification failed": (
        "Run `git ls-remote URL` once in a terminal, and confirm the host's key there."
    ),
    r"Permission denied \(|Too many authentication failures": (
        "No password or passphrase can be asked for here. "
        "Load a key that the remote accepts with `ssh-add`, or name one in ~/.ssh/config."
    ),
    "could not read (Username|Password)|Authentication failed": (
        "No password can be asked for here. Set up a credential helper (`git help credentials`), "
        "then sign in once from a terminal with `git ls-remote URL` or `git push`."
    ),
    "certificate verif|SSL certificate": (
        "If you trust this server, name its certificate in git's setting http.sslCAInfo."
    ),
}
_REFRAIN = (
    "\nfatal: Could not read from remote repository."
    "\nPlease make sure you have the correct access rights\nand the repository exists."
)
"""Git adds these lines to any cause, and on a small screen they crowd out the remedy."""


def with_advice(words: str) -> str:
    words = words.replace(_REFRAIN, "")
    advice = next((text for sign, text in _ADVICE.items() if re.search(sign, words)), None)
    return f"{words}\n{advice}" if advice else words
