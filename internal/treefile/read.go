// Package treefile reads and writes trees of folders as JSON, CSV and lists of paths.
//
// It knows the formats and none of the tree's rules: whether a name is allowed or a parent exists is
// for the service to say. Where a file could mean two things, it refuses and names the choice.
package treefile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Format is a way to write a tree down.
type Format string

// The formats.
const (
	JSON  Format = "json"
	CSV   Format = "csv"
	Paths Format = "paths"
)

// FormatOf returns the format that a file's extension stands for, or "".
func FormatOf(filename string) Format {
	switch strings.ToLower(filepath.Ext(filename)) {
	case ".json", ".jsonl", ".ndjson":
		return JSON
	case ".csv", ".tsv":
		return CSV
	}
	return ""
}

// Options say how to read a file.
type Options struct {
	// Format, if empty, is told from the start of the file.
	Format Format
	// Separator stands between the names of a path. If it is empty, "/" does, and a path that seems
	// to use another is a problem.
	Separator string
	// Update is set if folders that exist will be made to match the file. A row must then give its
	// parent, since leaving it out would move the folder.
	Update bool
}

// separates reports whether a delimiter is taken by the paths, and so cannot stand between cells.
func (o Options) separates(delimiter rune) bool {
	return strings.Trim(o.Separator, " ") == string(delimiter)
}

// Report is what Read has to say about a file. A remark on line 0 is about the whole file.
type Report struct {
	// Rows counts the folders that were read.
	Rows int64
	// Problems, at most 50, are why the file must not be imported.
	Problems []*folderv1.Remark
	// Notes say what was skipped or is worth a second look, once for each kind.
	Notes []*folderv1.Remark
	// Partial is set if the file seems to be one page of a longer list.
	Partial bool
}

const (
	maxProblems = 50
	headBytes   = 64 << 10
	// directusPage is how many rows Directus exports unless it is told otherwise.
	directusPage = 100
)

// Read calls emit with each folder of a file, holding one row in memory at a time. From the first
// problem on it only looks for more, and the caller must discard what it got. The error is one
// from r or emit.
func Read(r io.Reader, options Options, emit func(*folderv1.ImportEntry) error) (*Report, error) {
	if !utf8.ValidString(options.Separator) {
		return nil, errors.New("the separator is not UTF-8; type it again")
	}
	text := bufio.NewReaderSize(transform.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), &markDropper{}), headBytes)
	start, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	p := &parser{Options: options, emit: emit, noted: map[string]*note{}, unused: map[string]bool{}}
	p.source = newSource(text)

	err = p.parse(string(start))
	if p.emitErr != nil {
		return nil, p.emitErr
	}
	if flaw, ok := errors.AsType[*flaw](err); ok {
		p.problem(flaw.line, "%s", flaw.message)
	} else if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	p.conclude()
	return &p.Report, nil
}

// flaw is a problem past which a file cannot be read.
type flaw struct {
	line    int
	message string
}

func (f *flaw) Error() string { return f.message }

func flawf(line int, format string, args ...any) error {
	return &flaw{line, fmt.Sprintf(format, args...)}
}

var errEnough = errors.New("enough problems to report")

type parser struct {
	Options
	Report
	source *source
	emit   func(*folderv1.ImportEntry) error
	// emitErr is kept apart, so that a stream's io.EOF is not taken for the file's.
	emitErr error

	noted  map[string]*note
	unused map[string]bool
	// seen is every column that the header or some row had.
	seen columnSet
	// total is how many folders the file says its source has.
	total int64
	paths pathStyle
}

var jsonStart = regexp.MustCompile(`^\s*(\{\s*("|'|\}|//|\w+\s*:|$)|\[\s*(\{|\[|"|//|\]\s*$|$))`)

func (p *parser) parse(head string) error {
	if end := strings.IndexAny(head, "\r\n"); end >= 0 && !strings.HasPrefix(strings.TrimLeft(head[end:], "\r"), "\n") {
		// Excel's "CSV (Macintosh)" ends lines with CR alone.
		p.source.crEndsLine, head = true, strings.ReplaceAll(head, "\r", "\n")
	}
	switch {
	case strings.TrimSpace(head) == "" && len(head) < headBytes:
		return flawf(0, "there is nothing in it; check the command or the download that made it")
	case strings.HasPrefix(head, "```"):
		return flawf(1, "this is a Markdown code fence; remove it, and the one at the end")
	case p.Format == JSON || (p.Format == "" && jsonStart.MatchString(head)):
		return p.readJSON()
	case p.Format == Paths:
		return p.readPaths(head)
	}
	if header, ok := p.findHeader(head); ok {
		return p.readCSV(header)
	}
	if p.Format == CSV {
		if _, err := io.CopyN(io.Discard, p.source, headBytes); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return flawf(1, "no header has a name or a path column; put a line such as id,name,parent or path above the rows, "+
			"or for a bare list of paths add --format paths")
	}
	return p.readPaths(head)
}

// add takes one row's folder. A nil entry stands for a row that was skipped or had a problem.
func (p *parser) add(line int, entry *folderv1.ImportEntry) error {
	p.source.rowDone(line)
	if len(p.Problems) >= maxProblems {
		return errEnough
	}
	if entry == nil {
		return nil
	}
	if p.Rows++; p.Rows > wire.MaxImport {
		return flawf(line, "an import takes at most 1,000,000 folders; split the file, with parents in the earlier part")
	}
	if len(p.Problems) > 0 {
		return nil
	}
	entry.Line = int64(line)
	p.emitErr = p.emit(entry)
	return p.emitErr
}

func (p *parser) problem(line int, format string, args ...any) {
	if len(p.Problems) < maxProblems {
		p.Problems = append(p.Problems, &folderv1.Remark{Line: int64(line), Message: fmt.Sprintf(format, args...)})
	}
}

type note struct {
	remark  *folderv1.Remark
	repeats int
}

// note records a message at the first line that it applies to, and counts the others.
func (p *parser) note(line int, message string) {
	if n := p.noted[message]; n != nil {
		n.repeats++
		return
	}
	remark := &folderv1.Remark{Line: int64(line), Message: message}
	p.noted[message], p.Notes = &note{remark: remark}, append(p.Notes, remark)
}

func (p *parser) noteUnused(column string) {
	if len(p.unused) < maxProblems {
		p.unused[column] = true
	}
}

// conclude adds the notes that depend on the whole file.
func (p *parser) conclude() {
	for _, n := range p.noted {
		if n.repeats > 0 {
			n.remark.Message += fmt.Sprintf(" (and %d more like it)", n.repeats)
		}
	}
	var unused []string
	for column := range p.unused {
		unused = append(unused, fault.Quote(column))
	}
	if slices.Sort(unused); len(unused) > 0 {
		p.note(0, "columns that are not used: "+strings.Join(unused, ", "))
	}
	if len(p.Problems) > 0 {
		return
	}
	if p.seen.has(nameColumn) && !p.seen.has(parentColumn) && !p.seen.has(pathColumn) {
		p.note(0, "there is no parent or path column, so every folder goes at the top")
	}
	if p.Separator != "" && !p.paths.separated && p.Rows > 0 {
		p.note(0, fmt.Sprintf("no path holds the separator %s", fault.Quote(p.Separator)))
	}
	const all = "; export from Directus with limit=-1 to get them all"
	switch {
	case p.total > p.Rows:
		p.Partial = true
		p.note(0, fmt.Sprintf("this is one page, with %d of %d folders%s", p.Rows, p.total, all))
	case p.Rows == directusPage && p.total == 0 && p.seen.has(idColumn) && !p.seen.has(tagsColumn):
		p.Partial = true
		p.note(0, "there are exactly 100 folders, which is where Directus stops by default, so some may be missing"+all)
	}
}
