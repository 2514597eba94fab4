"""The entry point of the daily deployment; the code is in ebcost/flows/daily.py."""

from ebcost.flows.daily import daily

__all__ = ["daily"]
