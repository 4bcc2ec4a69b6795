"""Event detection (after Gupta, Gao, Zhai and Han 2012).

posts -> independent mentions -> term bursts -> clusters -> event versions -> ranked, counted rows
"""
