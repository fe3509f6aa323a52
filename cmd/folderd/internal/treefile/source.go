package treefile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/folderd/folderd/internal/textfile"
)

const (
	byteOrderMark = "\ufeff"
	// headBytes is how much of a file is looked at to tell its format.
	headBytes = 64 << 10
	// maxRowBytes keeps an unclosed quote from pulling a whole file into memory.
	maxRowBytes = 64 << 20
)

// source passes text to a parser. A read never goes past the end of a line, so the source always
// knows which line the parser is on.
type source struct {
	text *bufio.Reader
	// lineEnd is LF, or CR in a file that Excel saved as "CSV (Macintosh)".
	lineEnd byte
	// pending is what has been taken from text and not yet passed on.
	pending []byte
	// line is the line of the text last passed on, and midLine says that its end has not come yet.
	line    int
	midLine bool
	// rowLine is the line of the last row, and sinceRow counts the bytes passed on since that ended.
	rowLine, sinceRow int
	err               error
}

// newSource also returns the start of the text, which is not used up.
func newSource(r io.Reader) (s *source, head string, err error) {
	decoded := transform.NewReader(textfile.NewReader(r), encoding.UTF8Validator)
	s = &source{text: bufio.NewReaderSize(decoded, headBytes), lineEnd: '\n'}
	start, err := s.text.Peek(headBytes)
	head = string(start)
	if end := strings.IndexAny(head, "\r\n"); end >= 0 && !strings.HasPrefix(strings.TrimLeft(head[end:], "\r"), "\n") {
		s.lineEnd, head = '\r', strings.ReplaceAll(head, "\r", "\n")
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return s, head, checkText(1, []byte(head), err)
}

// checkText returns a flaw if what was read from a line on is not text, or else the error of that read.
func checkText(line int, text []byte, readErr error) error {
	const resave = `save the file as UTF-8 text (in a spreadsheet, as "CSV UTF-8")`
	before, _, hasNUL := bytes.Cut(text, []byte{0})
	switch {
	case hasNUL:
		line += bytes.Count(before, []byte("\n"))
		return flawf(line,
			"there is a NUL byte, as in a workbook or another file that is not text; remove it, or "+resave)
	case errors.Is(readErr, encoding.ErrInvalidUTF8):
		return flawf(line+bytes.Count(text, []byte("\n")), "this is not UTF-8; "+resave)
	}
	return readErr
}

func (s *source) Read(buf []byte) (int, error) {
	for len(s.pending) == 0 {
		if s.err != nil {
			return 0, s.err
		}
		s.fill()
	}
	text := s.pending[:min(len(buf), len(s.pending))]
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		text = text[:end+1]
	}
	if !s.midLine {
		s.line++
	}
	s.midLine = text[len(text)-1] != '\n'
	s.pending = s.pending[len(text):]
	s.sinceRow += len(text)
	return copy(buf, text), nil
}

// fill takes the next line, or the next part of a long one.
func (s *source) fill() {
	if s.sinceRow > maxRowBytes {
		s.err = flawf(max(s.rowLine, 1), "the row here or the next is longer than the limit of 64 MiB; "+
			"shorten it, or if a quote was left open, close that")
		return
	}
	text, err := s.text.ReadSlice(s.lineEnd)
	if err == nil {
		text[len(text)-1] = '\n'
	} else if errors.Is(err, bufio.ErrBufferFull) {
		err = nil
	}
	line := s.line
	if !s.midLine {
		line++
		text = bytes.TrimPrefix(text, []byte(byteOrderMark)) // Each of several joined files may start with one.
	}
	s.err = checkText(line, text, err)
	if s.err == nil || errors.Is(s.err, io.EOF) {
		s.pending = text
	}
}

func (s *source) rowDone(line int) { s.rowLine, s.sinceRow = line, 0 }
