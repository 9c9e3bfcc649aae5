from reports.conftest import browser  # noqa: F401
