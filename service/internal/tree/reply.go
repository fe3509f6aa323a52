package tree

import (
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// shownOverhead is what the structures around one folder take in a reply.
const shownOverhead = 400

// A ReplyMeter counts a reply's folders while it is being built.
type ReplyMeter struct {
	// Hold counts memory toward the call's claim.
	Hold  func(bytes int) error
	Bytes int
}

// Add counts text that the reply will hold. It is in memory again once it is encoded, in a growing buffer.
func (m *ReplyMeter) Add(bytes int) error {
	m.Bytes += bytes
	if m.Bytes > wire.MaxReplyBytes {
		return wire.ReplyTooLarge()
	}
	return m.Hold(2 * bytes)
}

// AddFolders counts finished folders, apart from the paths that were counted as they were made. A parent
// that is expanded counts once for each child, as it is sent.
func (m *ReplyMeter) AddFolders(shown []*folderv1.Folder) error {
	bytes := 0
	for _, f := range shown {
		bytes += proto.Size(f) - len(f.GetPath())
	}
	if err := m.Add(bytes); err != nil {
		return err
	}
	return m.Hold(len(shown) * shownOverhead)
}
