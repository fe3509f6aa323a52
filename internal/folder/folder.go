// Package folder defines a folder, its fields, its ancestry, and how names compare. It knows no tree.
package folder

import (
	"cmp"
	"strings"

	"github.com/google/uuid"
)

// Clone returns a copy of a folder whose fields may be set.
func Clone(f *Folder) *Folder { return new(*f) }

// Top stands for the place above all folders wherever a folder may be named.
var Top = &Folder{}

// ParseID returns an id in lower case. It takes only the usual form of a UUID.
func ParseID(ref string) (string, bool) {
	if len(ref) != 36 || uuid.Validate(ref) != nil {
		return "", false
	}
	return strings.ToLower(ref), true
}

// OldestFirst orders folders by when they were made, and then by id.
func OldestFirst(a, b *Folder) int {
	return cmp.Or(cmp.Compare(a.CreatedAt, b.CreatedAt), cmp.Compare(a.ID, b.ID))
}

// ID returns a folder's id, for use as a function value.
func ID(f *Folder) string { return f.ID }

// NewID returns a new id. Later ones sort after earlier ones.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// Folder is a stored folder. One that a Tx has returned or been given must not be modified.
//
// Its JSON form is how history stores it.
type Folder struct {
	ID          string            `json:"id"`
	Parent      string            `json:"parent,omitempty"`
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Tags        []string          `json:"tags,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	Version     int64             `json:"version"`
	CreatedAt   int64             `json:"created_at"`
	CreatedBy   string            `json:"created_by"`
	UpdatedAt   int64             `json:"updated_at"`
	UpdatedBy   string            `json:"updated_by"`
	Ancestry    Ancestry          `json:"-"`
	// File is set only where a change has a file in the form of a folder.
	File *File `json:"file,omitempty"`
}

// Bytes is about how much text the folder holds. A nil folder holds none.
func (f *Folder) Bytes() int {
	if f == nil {
		return 0
	}
	bytes := len(f.Name) + len(f.Description) + len(f.Ancestry)
	for _, tag := range f.Tags {
		bytes += len(tag)
	}
	for key, value := range f.Metadata {
		bytes += len(key) + len(value)
	}
	return bytes
}

// ByID orders folders by their ids.
func ByID(a, b *Folder) int { return strings.Compare(a.ID, b.ID) }

// Footprint is about how much memory a loaded folder takes. A nil folder takes none.
func (f *Folder) Footprint() int {
	if f == nil {
		return 0
	}
	const own, perTag, perKey, leastKeys = 350, 16, 45, 8 // Go's smallest map has room for 8 keys.
	bytes := own + f.Bytes() + perTag*len(f.Tags)
	if len(f.Metadata) > 0 {
		bytes += perKey * max(len(f.Metadata), leastKeys)
	}
	return bytes
}

// Place is a name, as NormalizeName gives it, under a parent.
type Place struct{ Parent, Name string }

// Place returns where the folder is.
func (f *Folder) Place() Place { return Place{f.Parent, NormalizeName(f.Name)} }

// ParentsFirst orders folders depth first, with siblings in the order in which they were stored.
func ParentsFirst(a, b *Folder) int { return cmp.Compare(a.Ancestry, b.Ancestry) }
