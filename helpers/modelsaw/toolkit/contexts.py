"""Reading a context and its class, and making another context."""

from ..experiments.copies import changed, fresh, is_record, value_at
from ..experiments.hints import hints, unwrap
from ..experiments.variants import choices, invented
from ..record.context import fields
from ..record.secret_names import sounds_secret
from ..record.values import MASK, declared, members, text_of, values_by_name
from ..record.writing import dump, literal
