package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

type scaleCmd struct {
	Factor int `default:"10" help:"How many times larger the second tree is."`
}

// figures are what one size of tree gives, in the order in which they were measured.
type figures struct {
	names  []string
	values map[string]float64
}

func (f *figures) add(name string, value float64) {
	f.names, f.values[name] = append(f.names, name), value
}

func (c *scaleCmd) Run(ctx context.Context, s *settings) error {
	small, err := s.atSize(ctx, tree(s.Folders))
	if err != nil {
		return err
	}
	large, err := s.atSize(ctx, tree(s.Folders*c.Factor))
	if err != nil {
		return err
	}
	out := table(fmt.Sprintf("over gRPC\t%d folders\t%d folders\tgrowth", s.Folders, s.Folders*c.Factor))
	for _, name := range small.names {
		fmt.Fprintf(out, "%s\t%.2f\t%.2f\t%.2f\n", name, small.values[name], large.values[name], large.values[name]/small.values[name])
	}
	return out.Flush()
}

// A scene is a served tree, with one more folder that has half as many children as the smaller tree has folders.
type scene struct {
	*settings
	*folderd
	tree
	figures
	admin   rpc
	wide    int
	granted []int // 49 folders on the third level; the wide one makes 50
}

func (s *settings) atSize(ctx context.Context, t tree) (*figures, error) {
	f, err := s.newFolderd(ctx)
	if err != nil {
		return nil, err
	}
	defer f.close()
	sc := &scene{settings: s, folderd: f, tree: t, wide: int(t), figures: figures{values: map[string]float64{}}}
	for i := range 49 {
		sc.granted = append(sc.granted, 110+17*i)
	}
	for _, step := range []func(context.Context) error{sc.start, sc.calls, sc.crowded, sc.bigWrites} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &sc.figures, nil
}

func (sc *scene) start(ctx context.Context) error {
	took, peak, err := sc.load(ctx, 0, int(sc.tree), parentOf)
	if err != nil {
		return err
	}
	sc.add("import, s", took.Seconds())
	sc.add("import, peak MiB", float64(peak))
	_, _, err = sc.load(ctx, sc.wide, sc.wide+1+sc.Folders/2, func(i int) int {
		if i == sc.wide {
			return none
		}
		return sc.wide
	})
	if err = cmp.Or(err, settle(ctx, sc.database)); err != nil {
		return err
	}
	if _, err := sc.serve(ctx); err != nil {
		return err
	}
	sc.admin, err = sc.dial(sc.Connections)
	return err
}

func (sc *scene) pick() int { return sc.leafUnder(sc.granted[rand.N(len(sc.granted))]) }

// workloads are the same for every caller, within the granted folders.
func (sc *scene) workloads(ctx context.Context, r rpc) ([]workload, error) {
	half, err := invoke[folderv1.ReadResponse](ctx, sc.admin, 0, folderv1connect.FolderServiceReadProcedure, &folderv1.ReadRequest{Offset: int64(sc.tree / 2)})
	return []workload{
		{"read by key", r.readByKey(sc.pick)},
		{"read by path", func(ctx context.Context, connection int) error {
			i := sc.pick()
			return r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(path(i))}, 1, id(i))
		}},
		{"children", func(ctx context.Context, connection int) error {
			return r.read(ctx, connection, childrenOf(parentOf(sc.pick())), 10, "")
		}},
		{"100 children of the wide parent", func(ctx context.Context, connection int) error {
			return r.read(ctx, connection, childrenOf(sc.wide), 100, "")
		}},
		{"deep page by cursor", func(ctx context.Context, connection int) error {
			return r.read(ctx, connection, &folderv1.ReadRequest{PageToken: half.GetNextPageToken()}, 100, "")
		}},
		{"rare search", func(ctx context.Context, connection int) error {
			i := sc.pick()
			return r.read(ctx, connection, &folderv1.ReadRequest{Search: code(i)}, 1, id(i))
		}},
		{"single write", func(ctx context.Context, connection int) error {
			text := "Edit " + strconv.Itoa(rand.Int())
			response, err := invoke[folderv1.UpdateResponse](ctx, r, connection, folderv1connect.FolderServiceUpdateProcedure,
				&folderv1.UpdateRequest{Keys: keys(id(sc.pick())), Patch: &folderv1.Patch{Description: &text}})
			return cmp.Or(err, expect("the number updated", response.GetOutcome().GetCounts().GetUpdated(), 1))
		}},
	}, err
}

// calls measures each workload for an admin, then for a user with 50 grants.
func (sc *scene) calls(ctx context.Context) error {
	token, err := sc.newToken(ctx, "--user", "editor")
	for _, i := range append([]int{sc.wide}, sc.granted...) {
		if err == nil {
			_, err = invoke[folderv1.CreateGrantResponse](ctx, sc.admin, 0, folderv1connect.AccessServiceCreateGrantProcedure, &folderv1.CreateGrantRequest{
				Subject: &folderv1.Subject{Kind: &folderv1.Subject_User{User: "editor"}}, Folder: id(i),
				Actions: []folderv1.Action{folderv1.Action_ACTION_READ, folderv1.Action_ACTION_UPDATE},
			})
		}
	}
	admins, adminErr := sc.workloads(ctx, sc.admin)
	users, userErr := sc.workloads(ctx, sc.admin.as(token))
	if err := cmp.Or(err, adminErr, userErr); err != nil {
		return err
	}
	for i, w := range admins {
		if strings.Contains(w.name, sc.Only) {
			if err := cmp.Or(sc.p50(ctx, w.name+", p50 ms", w.call), sc.p50(ctx, "  "+w.name+", with 50 grants", users[i].call)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (sc *scene) p50(ctx context.Context, name string, c call) error {
	r, err := sc.measure(ctx, c)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	sc.add(name, r.p50.Seconds()*1000)
	return nil
}

// crowded lets 200 small tenants teach the connections their plans, then measures the big one again.
func (sc *scene) crowded(ctx context.Context) error {
	var tenants []rpc
	for n := range 200 {
		token, err := sc.newToken(ctx, "--tenant", "small-"+strconv.Itoa(n), "--user", "admin", "--admin")
		if err != nil {
			return err
		}
		request := &folderv1.CreateRequest{}
		for i := range 20 {
			request.Folders = append(request.Folders, &folderv1.NewFolder{Id: id(i), Name: name(i), Parent: id(parentOf(i))})
		}
		tenants = append(tenants, sc.admin.as(token))
		if _, err := invoke[folderv1.CreateResponse](ctx, tenants[n], 0, folderv1connect.FolderServiceCreateProcedure, request); err != nil {
			return err
		}
	}
	if err := settle(ctx, sc.database); err != nil { // which also drops the plans that were cached
		return err
	}
	_, err := sc.measure(ctx, func(ctx context.Context, connection int) error {
		r := tenants[rand.N(len(tenants))]
		return cmp.Or(
			r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(id(15))}, 1, id(15)),
			r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(path(15))}, 1, id(15)),
			r.read(ctx, connection, childrenOf(0), 10, ""),
			r.read(ctx, connection, &folderv1.ReadRequest{Search: code(15)}, 1, id(15)),
		)
	})
	workloads, workloadsErr := sc.workloads(ctx, sc.admin)
	for _, w := range workloads {
		if err = cmp.Or(err, workloadsErr); err == nil && strings.Contains(w.name, sc.Only) {
			err = sc.p50(ctx, w.name+", among 200 tenants", w.call)
		}
	}
	return err
}
