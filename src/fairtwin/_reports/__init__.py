"""What every report shares: numbers as text, wording, charts, pages, workbooks, and hiding small groups."""
