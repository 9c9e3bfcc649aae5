"""The actor network and the action distributions that it parameterises."""
