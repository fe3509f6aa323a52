package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/folderd/folderd/cmd/folderd/internal/treefile"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type exportCmd struct {
	Format string `enum:"auto,json,csv,paths" default:"auto" placeholder:"FORMAT" help:"json, csv or paths (default: json, or csv for an --output that ends in .csv)."`
	Root   string `placeholder:"PATH|ID" help:"Only this folder and those below it, as a tree of its own."`
	Output string `placeholder:"FILE" help:"Write to this file, which is replaced only by a whole export."`
	Draft  string `placeholder:"NAME" help:"The tree as this draft, or the proposal with this id, would leave it."`
	target `group:"Connection"`
}

func (exportCmd) Help() string {
	return `Writes every folder that you may read, from one snapshot. JSON and CSV come back through import with the same ids, names, parents, descriptions, tags and metadata; paths keep only the names.

Examples:

	folderd export > folders.json
	folderd export --root /Marketing --output marketing.csv`
}

func (cmd *exportCmd) Run(ctx context.Context, c *console) error {
	if database, _ := cmd.database(); sameFile(database, cmd.Output) {
		return fmt.Errorf("%s is the database; give --output another file", cmd.Output)
	}
	if err := cmd.resolveFormat(); err != nil {
		return err
	}
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	if cmd.Output == "" || cmd.Output == "-" {
		_, err := cmd.export(ctx, c, service, c.out, c.outIsTerminal)
		return err
	}
	var written int64
	if err := replaceFile(cmd.Output, 0o666, func(w io.Writer) (err error) {
		written, err = cmd.export(ctx, c, service, w, false)
		return err
	}); err != nil {
		return err
	}
	c.notef("Wrote %s to %s.", phrase.Count(written, "folder"), cmd.Output)
	return nil
}

// resolveFormat replaces "auto", unless the output's name promises a format that is not written.
func (cmd *exportCmd) resolveFormat() error {
	if cmd.Format != "auto" {
		return nil
	}
	switch extension := strings.ToLower(filepath.Ext(cmd.Output)); extension {
	case "", ".json":
		cmd.Format = string(treefile.JSON)
	case ".csv":
		cmd.Format = string(treefile.CSV)
	default:
		return fmt.Errorf("export has no %s format; end the name in .json or .csv, or add --format json, csv or paths",
			extension)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (cmd *exportCmd) export(
	ctx context.Context, c *console, service *connection, out io.Writer, toTerminal bool,
) (written int64, err error) {
	stream, err := service.Export(ctx, &folderv1.ExportRequest{Root: cmd.Root, Draft: cmd.Draft})
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	part, err := stream.Receive()
	if err != nil {
		return 0, err
	}
	if part.GetNote() != "" {
		c.notef("Note: %s", part.GetNote())
	}
	// On one screen, a bar would be drawn over the folders.
	quiet := *c
	quiet.errIsTerminal = c.errIsTerminal && !toTerminal
	bar := quiet.progress("Exporting", part.GetTotal())
	defer bar.stop()

	var root *folderv1.Folder
	above := ""
	if len(part.GetFolders()) > 0 && cmp.Or(cmd.Root, folderpath.Top) != folderpath.Top {
		root = part.GetFolders()[0]
		above = strings.TrimSuffix(root.GetPath(), folderpath.Child("", root.GetName()))
	}
	if above != "" && cmd.Format == string(treefile.Paths) {
		bar.aside(func() {
			c.notef("Note: these paths leave out the root's parent. To import them in place, add --under %s",
				phrase.ShellWord(above))
		})
	}
	w := treefile.NewWriter(out, treefile.Format(cmd.Format), part.GetHiddenFields())
	paths, seed := map[uint64]bool{}, maphash.MakeSeed()
	for ; err == nil; part, err = stream.Receive() {
		for _, folder := range part.GetFolders() {
			// A folder below the top comes without a parent if the caller may not read that parent.
			parentIsHidden := folder.GetParent() == "" && folder.GetPath() != folderpath.Child("", folder.GetName())
			folder.Path = strings.TrimPrefix(folder.GetPath(), above)
			if cmd.Format == string(treefile.Paths) {
				paths[maphash.String(seed, folder.GetPath())] = true
			}
			if toTerminal {
				makeVisible(folder)
			}
			if err := w.Write(folder, folder != root && !parentIsHidden); err != nil {
				return 0, err
			}
		}
		written += int64(len(part.GetFolders()))
		bar.done.Store(written)
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	if distinct := int64(len(paths)); 0 < distinct && distinct < written {
		bar.stop()
		c.notef("Note: some folders share a path, so an import of this list would make %d of these %d. "+
			"JSON and CSV keep them apart.", distinct, written)
	}
	return written, w.Close()
}

func makeVisible(folder *folderv1.Folder) {
	folder.Name = visible(folder.GetName())
	folder.Path = visible(folder.GetPath())
	folder.Description = visible(folder.GetDescription())
	for i, tag := range folder.GetTags() {
		folder.Tags[i] = visible(tag)
	}
	metadata := make(map[string]string, len(folder.GetMetadata()))
	for key, value := range folder.GetMetadata() {
		metadata[visible(key)] = visible(value)
	}
	folder.Metadata = metadata
}
