"""What each verb does with a forecast. The verb hands over at its door."""
