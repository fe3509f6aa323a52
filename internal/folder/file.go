package folder

import (
	"crypto/sha256"
	"strings"

	"github.com/google/uuid"
)

// In a change, a file takes the form of a folder without children. Its id is the file's key, and its parent is
// the folder in the tree that the wanted one stands for. So paths, rights and reviews need no rules of their own.

// File is what such a folder has beyond that.
type File struct {
	Holder string `json:"holder"`
	ID     string `json:"id"`
	// Wanted is the folder that was asked for, which may since have been merged into the parent.
	Wanted string `json:"wanted,omitempty"`
}

// FileNode ends the ancestry of every file.
const FileNode Node = "~~~~~~"

// FileKeyPrefix starts the key of every file, and the id of no folder.
const FileKeyPrefix = "f11ef11e-"

// FileKey returns the UUID that stands for a holder's file. Its first four groups depend only on the id, so
// the files of all holders that use an id lie together.
func FileKey(holder, id string) string {
	ofID, ofBoth := sha256.Sum256([]byte(id)), sha256.Sum256([]byte(holder+"\x00"+id))
	var key uuid.UUID
	copy(key[4:], ofID[:6])
	copy(key[10:], ofBoth[:6])
	return FileKeyPrefix + key.String()[len(FileKeyPrefix):]
}

// FileKeyRange returns the lowest and the highest key that a file with an id can have.
func FileKeyRange(id string) (low, high string) {
	const lastGroup = 12
	key := FileKey("", id)
	shared := key[:len(key)-lastGroup]
	return shared + strings.Repeat("0", lastGroup), shared + strings.Repeat("f", lastGroup)
}

// IsFileKey reports whether an id stands for a file.
func IsFileKey(id string) bool { return strings.HasPrefix(id, FileKeyPrefix) }
