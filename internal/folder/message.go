package folder

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// ToProto shows the selected fields of a folder's own row. It does not ask whether the caller may see the parent.
func ToProto(f *Folder, selected Fields) *folderv1.Folder {
	m := &folderv1.Folder{Id: f.ID}
	for _, field := range editableFields {
		if selected.Intersects(field.bit()) {
			field.show(m, f)
		}
	}
	if selected.Intersects(fieldVersion) {
		m.Version = f.Version
	}
	if selected.Intersects(fieldCreatedAt) {
		m.CreatedAt = Timestamp(f.CreatedAt)
	}
	if selected.Intersects(FieldCreatedBy) {
		m.CreatedBy = f.CreatedBy
	}
	if selected.Intersects(fieldUpdatedAt) {
		m.UpdatedAt = Timestamp(f.UpdatedAt)
	}
	if selected.Intersects(FieldUpdatedBy) {
		m.UpdatedBy = f.UpdatedBy
	}
	if selected.Intersects(FieldDepth) {
		m.Depth = new(int32(f.Ancestry.Depth()))
	}
	return m
}

// Timestamp converts a stored time. It gives nil for 0, which stands for none.
func Timestamp(micros int64) *timestamppb.Timestamp {
	if micros == 0 {
		return nil
	}
	return timestamppb.New(time.UnixMicro(micros))
}
