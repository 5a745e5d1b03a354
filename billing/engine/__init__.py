"""Derives what should have been billed from what was agreed. It is pure, and knows of no fault.

contract → segments → meter → rating → charges          what is due, day by day (`due`)
due + invoices → placing → lines → reconcile → cases    what each invoice should hold
charges + coupons + rates → totals                      discount and tax on that
"""
