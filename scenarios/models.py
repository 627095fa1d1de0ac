"""Which of the market's roles a model plays."""

from pydantic import Field

from ..runtime.settings.fields import Name, Settings


class ModelRole(Settings):
    """A job that either rules or a model can do."""

    model: Name | None = Field(None, description="`default`, or a name in `models`. Unset, rules do the job.")
