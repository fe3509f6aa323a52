// Package treefile reads and writes trees of folders as JSON, CSV and lists of paths.
//
// It knows the formats and none of the tree's rules: whether a name is allowed or a parent exists is
// for the service to say. Where a file could mean two things, it refuses and shows what it found.
package treefile

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"google.golang.org/protobuf/proto"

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
	// Guide has the lines to show with a refusal, if that may come from a column whose meaning is not
	// known. They list the columns, a value of each, and the flags that say what they mean.
	Guide []string
}

const (
	maxProblems = 50
	// maxEntryBytes is more than any folder needs, and keeps an entry well inside one request.
	maxEntryBytes = 400 << 10
)

// Read calls emit with each folder of a file, holding one row or one nested JSON tree in memory at a
// time. If the report has problems, the caller must discard what it got. The error is one from r or
// emit, or says what is wrong with the options.
func Read(r io.Reader, options Options, emit func(*folderv1.ImportEntry) error) (*Report, error) {
	layout, err := options.layout()
	if err != nil {
		return nil, err
	}
	p := &parser{
		options: options, layout: layout, emit: emit,
		noted: map[string]*note{}, raised: map[string]bool{}, unused: map[string]bool{},
		topWords: topWords{asTop: map[string]int{}, asKey: map[string]int{}},
	}
	p.source, p.head, err = newSource(r)
	if err == nil {
		err = p.parse()
	}
	if p.emitErr != nil {
		return nil, p.emitErr
	}
	flaw, flawed := errors.AsType[*flaw](err)
	if flawed {
		p.problem(flaw.line, "%s", flaw.message)
	} else if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	p.conclude(!flawed)
	return &p.report, nil
}

// flaw is a problem past which a file cannot be read.
type flaw struct {
	line    int
	message string
}

func (f *flaw) Error() string { return f.message }

func newFlaw(line int, format string, args ...any) *flaw {
	return &flaw{line, strings.ToValidUTF8(fmt.Sprintf(format, args...), "?")}
}

func flawf(line int, format string, args ...any) error { return newFlaw(line, format, args...) }

var errEnough = errors.New("enough problems to report")

type parser struct {
	options Options
	layout  *layout
	source  *source
	// head is the start of the file, which is looked at before any of it is read.
	head string
	emit func(*folderv1.ImportEntry) error
	// emitErr is kept apart, so that a stream's io.EOF is not taken for the file's.
	emitErr error

	report Report
	noted  map[string]*note
	// raised has the topics of the problems that are reported only once.
	raised map[string]bool
	// unclear is set if the file is refused for what its columns mean.
	unclear bool

	// seen is every column that the header or some row had, and unused has the titles of the others.
	seen   columnSet
	unused map[string]bool
	// namedTitles are those of the options' titles that the file has.
	namedTitles []string
	sample      sample
	// nests is set once a folder has stood inside another.
	nests bool
	// total is how many folders the file says its source has, and leftOut how many Options.Where left out.
	total, leftOut int64
	// pathLikeName is the first name that holds a separator.
	pathLikeName numberedPath
	// hashed is the first line that was skipped as a comment, and could be a folder.
	hashed   numberedPath
	paths    pathStyle
	endings  endings
	topWords topWords
}

var jsonStart = regexp.MustCompile(`^\s*(\{\s*("|'|\}|//|\w+\s*:|$)|\[\s*(\{|\[|"|//|\]\s*$|$))`)

func (p *parser) parse() error {
	switch format := p.options.Format; {
	case blank(p.head) && len(p.head) < headBytes:
		return flawf(0, "there is nothing in it; check the command or the download that made it")
	case strings.HasPrefix(p.head, "```"):
		return flawf(1, "this is a Markdown code fence; remove it, and the one at the end")
	case format == JSON || (format == "" && jsonStart.MatchString(p.head)):
		return p.readJSON()
	}
	if p.options.Format != Paths || p.isTable() {
		if header, ok := p.findHeader(); ok {
			return p.readCSV(header)
		}
	}
	if p.isTable() {
		return p.refuseTable(1, noNames)
	}
	return p.readPaths()
}

// add takes one row's folder. A nil entry stands for a row that was skipped or had a problem.
func (p *parser) add(line int, entry *folderv1.ImportEntry) error {
	p.source.rowDone(line)
	if len(p.report.Problems) >= maxProblems {
		return errEnough
	}
	if entry == nil {
		return nil
	}
	p.report.Rows++
	if p.report.Rows > wire.MaxImport {
		return flawf(line,
			"an import takes at most 1,000,000 folders; split the file, with parents in the earlier part")
	}
	if proto.Size(entry) > maxEntryBytes {
		p.problem(line, "this folder's name, description, tags and metadata come to more than 400 KiB; shorten them")
	}
	if len(p.report.Problems) > 0 {
		return nil
	}
	entry.Line = int64(line)
	p.emitErr = p.emit(entry)
	return p.emitErr
}

func (p *parser) problem(line int, format string, args ...any) {
	if len(p.report.Problems) < maxProblems {
		remark := &folderv1.Remark{Line: int64(line), Message: newFlaw(line, format, args...).message}
		p.report.Problems = append(p.report.Problems, remark)
	}
}

// problemOnce records only the first problem of a topic, since one flag mends them all.
func (p *parser) problemOnce(topic string, line int, format string, args ...any) {
	if !p.raised[topic] && len(p.report.Problems) < maxProblems {
		p.raised[topic] = true
		p.problem(line, format, args...)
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
	p.noted[message] = &note{remark: remark}
	p.report.Notes = append(p.report.Notes, remark)
}

func (p *parser) noteUnused(column string) {
	if len(p.unused) < maxProblems {
		p.unused[column] = true
	}
}
