package treefile

import (
	"regexp"
	"strings"
)

// isRule reports whether text is a line that Markdown, psql or PowerShell draws across a table.
func isRule(text string) bool {
	return strings.Trim(text, "-+|=: \t\r\n") == "" && strings.Count(text, "-")+strings.Count(text, "=") > 1
}

var rowCount = regexp.MustCompile(`^\(\d+ rows?\)\s*$`)

// isRowCount reports whether text is the line that psql prints under a table.
func isRowCount(text string) bool { return strings.HasPrefix(text, "(") && rowCount.MatchString(text) }
