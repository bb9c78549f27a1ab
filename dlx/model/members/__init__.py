"""The kinds of member that a model averages. A new one is a file here, and a line in MEMBERS."""

from .member import Member
from .network import NetworkMember
from .trees import TreesMember

# By the name that a saved model uses.
MEMBERS: dict[str, type[Member]] = {member.kind: member for member in (NetworkMember, TreesMember)}
