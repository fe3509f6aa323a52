package wire

import folderv1 "github.com/folderd/folderd/proto/folder/v1"

// Total is the number of folders and files that a write changes.
func Total(c *folderv1.Counts) int64 {
	return c.GetCreated() + c.GetUpdated() + c.GetMoved() + c.GetDeleted() + c.GetFiled()
}

// DeletedOutright leaves out the merged folders, which the service counts as deleted too.
func DeletedOutright(c *folderv1.Counts) int64 { return c.GetDeleted() - c.GetMerged() }

// EffectCount is the number of effects on all pages of a preview.
func EffectCount(p *folderv1.Preview) int64 { return Total(p.GetCounts()) + p.GetForwarded() }
