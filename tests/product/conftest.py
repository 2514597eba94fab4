from tests.site.support import brief_report, control, dock  # noqa: F401
