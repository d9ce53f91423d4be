from council_node.core.feature import Feature
from council_node.core.records.hooks import ProjectRecords
from council_node.features.skills.table import SKILLS

FEATURE = Feature(__package__, hooks=[ProjectRecords(SKILLS, lambda skill: skill.name)])
