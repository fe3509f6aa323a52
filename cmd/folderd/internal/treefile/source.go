package treefile

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// maxRowBytes is more than any folder needs. It keeps an unclosed quote from pulling a whole file
// into memory, and an entry well inside one request.
const maxRowBytes = 400 << 10

// source passes text to a parser. It knows the line of each offset, and stops at what is not text.
type source struct {
	text io.Reader
	// read counts the bytes passed on, and inRow those since the last row ended.
	read, inRow int64
	// lines counts the line ends passed on, and rowLine is the line of the last row.
	lines, rowLine int
	// breaks holds the offsets of the line ends that lineAt has not yet gone by, if it is in use.
	breaks     []int64
	keepBreaks bool
	crEndsLine bool
	err        error
}

func newSource(text io.Reader) *source {
	return &source{text: transform.NewReader(text, encoding.UTF8Validator)}
}

func (s *source) Read(buf []byte) (int, error) {
	if s.err == nil && s.inRow > maxRowBytes {
		s.err = flawf(max(s.rowLine, 1), "the row here or the next is longer than the limit of 400 KiB; look for a quote that is not closed")
	}
	if s.err != nil {
		return 0, s.err
	}
	// Small reads keep a parser from running far ahead of its row.
	n, err := s.text.Read(buf[:min(len(buf), 4096)])
	nul := bytes.IndexByte(buf[:n], 0)
	if nul >= 0 {
		n = nul
	}
	for i, b := range buf[:n] {
		if b == '\n' || (b == '\r' && s.crEndsLine) {
			buf[i] = '\n'
			s.lines++
			if s.keepBreaks {
				s.breaks = append(s.breaks, s.read+int64(i))
			}
		}
	}
	s.read += int64(n)
	s.inRow += int64(n)
	const resave = `save the file as UTF-8 text (in a spreadsheet, as "CSV UTF-8")`
	if nul >= 0 {
		err = flawf(s.lines+1, "there is a NUL byte, as in a workbook or another file that is not text; remove it, or "+resave)
	} else if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = flawf(s.lines+1, "this is not UTF-8; "+resave)
	}
	s.err = err
	return n, err
}

func (s *source) rowDone(line int) { s.inRow, s.rowLine = 0, line }

// lineAt returns the line of an offset, which must not be less than the one asked for before.
func (s *source) lineAt(offset int64) int {
	for len(s.breaks) > 0 && s.breaks[0] < offset {
		s.breaks = s.breaks[1:]
	}
	return s.lines - len(s.breaks) + 1
}
