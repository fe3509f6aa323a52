package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/folderd/folderd/cmd/folderd/internal/treefile"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type importCmd struct {
	File      string   `arg:"" optional:"" default:"-" help:"The file to read; - or none is standard input."`
	Format    string   `enum:"auto,json,csv,paths" default:"auto" placeholder:"FORMAT" help:"json, csv or paths (default: by the file's extension, else its first lines)."`
	Separator string   `placeholder:"TEXT" help:"What stands between the names of a path (default: /)."`
	Column    []string `sep:"none" placeholder:"FIELD=TITLE" help:"Which column or key holds id, name, parent, path, description, tags, children, metadata or metadata.KEY. Repeat it for each."`
	Levels    []string `placeholder:"TITLE" help:"The columns that hold a path's names, one for each level, from the top down."`
	Strip     string   `placeholder:"REGEX" help:"Remove what this matches from the start of each path."`
	Where     []string `sep:"none" placeholder:"TITLE=VALUE" help:"Read only the rows that have this value, and count the rest. Repeat it for other values or columns."`
	Ignore    []string `sep:"none" placeholder:"TITLE" help:"Leave this column or key unread. Repeat it for others."`
	Verbatim  bool     `help:"Take paths as they are, even if they look like a table, a listing or a drawing."`
	Under     string   `placeholder:"PATH|ID" help:"Put the file's top folders in this one. A missing path is made."`
	Repair    bool     `help:"Mend cycles, missing parents and names that are not allowed, and list each mend."`
	Update    bool     `help:"Make a folder that exists, by id or by path, match the file instead of refusing."`
	writeFlags
	target    `group:"Connection"`
	ruleFlags `group:"Rules, with --database"`
}

func (importCmd) Help() string {
	return `Reads the JSON and CSV exports of Directus and folderd, any table or nested JSON that holds a tree, or a list of paths. UUIDs are kept as ids. If a file is unclear, the refusal lists its columns and the flags that say what they mean. An import is one change: all or nothing, undoable, and a second run adds nothing.

Examples:

	folderd import folders.json --dry-run
	folderd import categories.txt --separator " > " --under /Products
	folderd import places.csv --levels region,country,city
	folderd import menu.json --column name=title --where visible=true
	find . -type d | folderd import`
}

func (cmd *importCmd) Run(ctx context.Context, c *console) error {
	in, size, err := cmd.input(c)
	if err != nil {
		return err
	}
	defer in.Close()
	// Cancelling is what tells the service to drop the entries of a file that turned out faulty.
	ctx, cancel := context.WithCancel(ctx)
	up := &upload{cmd: cmd, console: c}
	defer func() {
		cancel()
		if up.service != nil {
			up.service.close()
		}
	}()

	up.reading = c.progress("Reading", size)
	addEntry := func(entry *folderv1.ImportEntry) error { return up.add(ctx, entry) }
	report, err := treefile.Read(io.TeeReader(interruptible(ctx, in), up.reading), cmd.readOptions(), addEntry)
	up.reading.stop()
	if err != nil {
		return err
	}
	cmd.printRemarks(c.notef, "note: ", report.Notes)
	if len(report.Problems) > 0 {
		failure := fault.InvalidPayload.Errorf("%s cannot be read as it is, so nothing was stored", cmd.name())
		return cmd.refuse(c, failure, report.Problems, report.Guide)
	}

	reply, err := up.finish(ctx)
	if err != nil {
		return cmd.explainRefusal(c, err, report)
	}
	if cmd.JSON {
		return c.json(reply)
	}
	cmd.printReply(c, report, reply)
	return nil
}

func (cmd *importCmd) readOptions() treefile.Options {
	options := treefile.Options{
		Format: treefile.FormatOf(cmd.File), Separator: cmd.Separator, Ignore: cmd.Ignore,
		Columns: cmd.Column, Levels: cmd.Levels, Strip: cmd.Strip, Where: cmd.Where, Verbatim: cmd.Verbatim,
	}
	if cmd.Format != "auto" {
		options.Format = treefile.Format(cmd.Format)
	}
	return options
}

// input opens the file, and returns its size if that is known.
func (cmd *importCmd) input(c *console) (io.ReadCloser, int64, error) {
	if cmd.File == "-" {
		if c.inIsTerminal {
			return nil, 0, errors.New("name the file to import, or pipe it in: folderd import folders.json")
		}
		return io.NopCloser(c.in), unknownTotal, nil
	}
	info, err := os.Stat(cmd.File)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read %s: %w", cmd.File, errors.Unwrap(err))
	}
	if info.IsDir() {
		return nil, 0, fmt.Errorf("%s is a directory; "+
			"to import its shape, run this inside it: find . -type d | folderd import", cmd.File)
	}
	file, err := os.Open(cmd.File)
	return file, info.Size(), err
}

// interruptible lets a signal end a read that waits on a silent pipe.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(errors.New("interrupted, so nothing was stored")) })
	go func() {
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}

func (cmd *importCmd) name() string {
	if cmd.File == "-" {
		return "stdin"
	}
	return cmd.File
}

// printRemarks uses the form FILE:LINE:, which editors can jump to.
func (cmd *importCmd) printRemarks(printf func(string, ...any), label string, remarks []*folderv1.Remark) {
	for _, remark := range remarks {
		where := cmd.name()
		if remark.GetLine() > 0 {
			where += fmt.Sprintf(":%d", remark.GetLine())
		}
		printf("%s: %s%s", where, label, remark.GetMessage())
	}
}

func (cmd *importCmd) printReply(c *console, report *treefile.Report, reply *folderv1.ImportResponse) {
	cmd.printRemarks(c.printf, "mended: ", reply.GetMends())
	if more := reply.GetMendCount() - int64(len(reply.GetMends())); more > 0 {
		c.printf("and %s", phrase.Count(more, "more mend"))
	}
	parts := []string{countsText(reply.GetOutcome().GetCounts())}
	if n := reply.GetUnchanged(); n > 0 {
		parts = append(parts, phrase.Number(n)+" already there")
	}
	if n := reply.GetMendCount(); n > 0 {
		parts = append(parts, phrase.Count(n, "mend"))
	}
	summary := fmt.Sprintf("Read %s: %s.", phrase.Count(report.Rows, "row"), strings.Join(parts, ", "))
	if reply.GetTopCount() > 0 {
		summary += fmt.Sprintf(" The file's tree has %s at the top and is %s deep.",
			phrase.Count(reply.GetTopCount(), "folder"), phrase.Count(int(reply.GetDepth()), "level"))
	}
	cmd.printOutcome(c, summary, reply.GetOutcome())
}

// explainRefusal adds what only the file can tell to the service's reasons.
func (cmd *importCmd) explainRefusal(c *console, err error, report *treefile.Report) error {
	failure := fault.From(err)
	problems := failure.Detail.GetProblems()
	if len(problems) == 0 {
		return err
	}
	failure.Repair = "" // It repeats the first problem, which the list shows.
	if report.Partial && !cmd.Repair {
		failure.Problem += ". This file is part of a longer list, so a missing parent may be in another part: " +
			"import the whole list, or this part into a tree that has the parents"
	}
	return cmd.refuse(c, failure, problems, report.Guide)
}

func (cmd *importCmd) refuse(c *console, failure *fault.Error, problems []*folderv1.Remark, guide []string) error {
	cmd.printRemarks(c.notef, "", problems)
	for _, line := range guide {
		c.notef("%s", line)
	}
	if cmd.JSON {
		failure.Detail.Problems = problems
		return errors.Join(failure, c.json(failure.Detail))
	}
	return failure
}
