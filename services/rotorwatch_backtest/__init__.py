"""`rotorwatch backtest`: an archive through the real edge and cloud, in measurement time."""
