"""Spends a budget at several fidelities: new configurations start cheaply, and the promising ones go on."""
