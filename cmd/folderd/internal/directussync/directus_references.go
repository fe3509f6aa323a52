package directussync

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const folderCollection = "directus_folders"

// rows is an answer of Directus's. A singleton, such as the settings, has one row and no list around it.
type rows []object

func (r *rows) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]object)(r))
}

// text returns the value at a path of fields in a row, or "".
func text(row object, path ...string) string {
	var value any = row
	for _, field := range path {
		inner, _ := value.(object)
		value = inner[field]
	}
	switch value := value.(type) {
	case string:
		return value
	case float64:
		return fmt.Sprintf("%.0f", value)
	}
	return ""
}

// configuration lists the collections whose JSON can name a folder, with nothing to keep that folder from going.
var configuration = []struct {
	name, fields string
	// unpaged says that Directus gives all rows at once.
	unpaged  bool
	describe func(row object) string
}{
	{name: "permissions", fields: "id,collection,action,permissions,validation,presets,policy.name", unpaged: true,
		describe: describePermission},
	{name: "fields", unpaged: true, describe: func(row object) string {
		return "the field " + text(row, "collection") + "." + text(row, "field")
	}},
	{name: "presets", fields: "id,bookmark,collection,filter,layout_query,layout_options", describe: describePreset},
	{name: "flows", fields: "id,name,options", describe: func(row object) string {
		return fmt.Sprintf("the flow %q", text(row, "name"))
	}},
	{name: "operations", fields: "id,key,options,flow.name", describe: func(row object) string {
		return fmt.Sprintf("the operation %q of the flow %q", text(row, "key"), text(row, "flow", "name"))
	}},
	{name: "panels", fields: "id,name,options", describe: func(row object) string {
		return fmt.Sprintf("the panel %q", text(row, "name"))
	}},
	{name: "settings", unpaged: true, describe: func(object) string {
		return "a setting, such as the default upload folder,"
	}},
}

func describePreset(row object) string {
	return fmt.Sprintf("the bookmark or saved view %q", cmp.Or(text(row, "bookmark"), text(row, "collection")))
}

func describePermission(row object) string {
	policy := strings.Replace(text(row, "policy", "name"), "$t:public_label", "Public", 1)
	return fmt.Sprintf("the policy %.100q, in its rule to %s %s,", policy, text(row, "action"), text(row, "collection"))
}

var anyID = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// references returns a hold for every id in Directus's configuration and related rows. Not all are folders' ids.
func (d *directus) references(ctx context.Context) ([]hold, error) {
	var relations []relation
	if err := d.get(ctx, "/relations", nil, &relations); err != nil {
		return nil, err
	}
	holds, err := d.relatedRows(ctx, relations)
	if err != nil {
		return nil, err
	}
	links := newSchema(relations)
	for _, source := range configuration {
		var found rows
		query := url.Values{}
		if source.fields != "" {
			query = url.Values{"fields": {source.fields}, "sort": {"id"}}
		}
		if source.unpaged {
			err = d.get(ctx, "/"+source.name, query, &found)
		} else {
			found, err = list[rows](ctx, d, "/"+source.name, query, func(row object) string { return text(row, "id") })
		}
		if err != nil {
			return nil, err
		}
		for _, row := range found {
			origin := source.name + "." + cmp.Or(text(row, "id"), text(row, "collection")+"."+text(row, "field"))
			content, _ := json.Marshal(row) // It has just been decoded.
			for _, id := range anyID.FindAllString(string(content), -1) {
				holds = append(holds, newHold(id, origin, source.describe(row)+" names it"))
			}
			if source.name == "permissions" {
				holds = append(holds, links.accessHolds(row, origin)...)
			}
		}
	}
	return holds, nil
}

// relatedRows returns a hold for each folder to which a row of the project's own refers.
func (d *directus) relatedRows(ctx context.Context, relations []relation) (holds []hold, err error) {
	builtIn := []string{"directus_files.folder", "directus_folders.parent", "directus_settings.storage_default_folder"}
	for _, r := range relations {
		origin := r.Collection + "." + r.Field
		toFolders := r.Related == folderCollection || slices.Contains(r.Meta.AllowedCollections, folderCollection)
		if !toFolders || slices.Contains(builtIn, origin) {
			continue
		}
		path := "/items/" + url.PathEscape(r.Collection)
		if name, isSystem := strings.CutPrefix(r.Collection, "directus_"); isSystem {
			path = "/" + name
		}
		query := url.Values{"aggregate[count]": {"*"}, "groupBy[]": {r.Field}, "sort": {r.Field}}
		groups, err := list[rows](ctx, d, path, query, func(row object) string { return text(row, r.Field) })
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			if id := text(group, r.Field); anyID.MatchString(id) {
				holds = append(holds, newHold(id, "items."+origin, "a row names it in "+origin))
			}
		}
	}
	return holds, nil
}
