"""How each kind of member is fitted. A new kind is a file here, a line in TEAMS, and its form in `model/members`."""

from .networks import NetworkTeam
from .team import Team
from .trees import TreeTeam

TEAMS: list[type[Team]] = [NetworkTeam, TreeTeam]
