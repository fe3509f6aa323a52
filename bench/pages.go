package main

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type pagesCmd struct {
	Factor int `default:"10" help:"How many times --folders the tree has. A proposal has about --folders effects, and the wide parent half as many children."`
}

// A reviewPage is an address below /ui/, and a text that must be on it for the holder of a token.
type reviewPage struct{ name, token, address, want string }

// reviewedFolder is on the second level.
const reviewedFolder = 20

func (c *pagesCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	sc := &scene{settings: s, folderd: f, tree: tree(s.Folders * c.Factor)}
	if err := sc.start(ctx); err != nil {
		return err
	}
	reviewer, err := sc.reviewer(ctx)
	if err != nil {
		return err
	}
	wide := "/" + name(sc.wide)
	nested, err := sc.propose(ctx, wide+"/{word} {letter:.}{rest}", "/Sorted/{word}/{letter}/{letter}{rest}")
	if err != nil {
		return err
	}
	flat, err := sc.propose(ctx, wide+"/{name}", wide+"/{name} (old)")
	if err != nil {
		return err
	}
	if err := sc.restart(ctx); err != nil { // The first visit then finds nothing in the server's memory.
		return err
	}
	const heading = "%d folders, %d in one parent, %d effects\tfirst ms\tmedian ms\tKB"
	out := table(fmt.Sprintf(heading, sc.tree, s.Folders/2, sc.effects()))
	defer out.Flush()
	leaf, admin := sc.leafUnder(reviewedFolder), sc.token
	err = sc.timePages(ctx, out,
		reviewPage{"proposals", admin, "", "Waiting for a decision"},
		reviewPage{"proposal that files the wide parent", admin, "proposals/" + nested, "1 folder will be deleted"},
		reviewPage{"proposal that renames in the wide parent", admin, "proposals/" + flat, "1 folder will be deleted"},
		reviewPage{"top of the tree", admin, "folders", name(sc.wide)},
		reviewPage{"a tenth of the tree", admin, "folders?id=" + id(0), name(firstChild(0))},
		reviewPage{"wide parent", admin, "folders?id=" + id(sc.wide), "Show more"},
		reviewPage{"rare search", admin, "folders?q=" + url.QueryEscape(name(leaf)), id(leaf)},
		reviewPage{"common search", admin, "folders?q=archive", "Show more"},
		reviewPage{"search that finds nothing", admin, "folders?q=quay+aioli", "No folder matches"},
		reviewPage{"history", admin, "history", "Made a grant"},
		reviewPage{"history of one user", admin, "history?by=operator", "Import: "},
		reviewPage{"history of a large folder", admin, "history?id=" + id(reviewedFolder), "Import: "},
		reviewPage{"history of a leaf", admin, "history?id=" + id(leaf), "History"},
		reviewPage{"proposals, for a subtree's reviewer", reviewer, "", "Nothing is waiting"},
		reviewPage{"folders, for a subtree's reviewer", reviewer, "folders", name(reviewedFolder)},
		reviewPage{"history, for a subtree's reviewer", reviewer, "history", "Import: "})
	if err != nil {
		return err
	}
	change, err := sc.approve(ctx, nested)
	if err != nil {
		return err
	}
	return sc.timePages(ctx, out,
		reviewPage{"change made by that proposal", admin, "changes/" + change, "1 deleted"},
		reviewPage{"preview of its undo", admin, "changes/" + change + "/undo", "1 restored"})
}

func (sc *scene) reviewer(ctx context.Context) (token string, err error) {
	_, err = sc.admin.on(0).CreateGrant(ctx, &folderv1.CreateGrantRequest{
		Subject: &folderv1.Subject{Kind: &folderv1.Subject_User{User: "reviewer"}}, Folder: id(reviewedFolder),
		Actions: []folderv1.Action{folderv1.Action_ACTION_READ, folderv1.Action_ACTION_REVIEW},
	})
	if err != nil {
		return "", err
	}
	return sc.newToken(ctx, "--user", "reviewer")
}

// effects leaves room, within the limit on one plan, for the folders that a move makes.
func (sc *scene) effects() int { return sc.Folders - 300 }

var reviewURL = regexp.MustCompile(`/ui/proposals/([0-9a-f-]{36})`)

// propose stores a plan that moves the wide parent's children, tags folders all over the tree, and deletes one.
func (sc *scene) propose(ctx context.Context, from, to string) (proposal string, err error) {
	belowTheWide := &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: &folderv1.Condition{
		Field: folderv1.Field_FIELD_DEPTH, Operator: folderv1.Operator_OPERATOR_GREATER, Numbers: []int64{2},
	}}}
	tagged := &folderv1.Query{Filter: belowTheWide, Limit: new(int32(sc.effects() - sc.Folders/2 - 1))}
	_, err = sc.admin.on(0).Apply(ctx, &folderv1.ApplyRequest{Propose: true, Steps: []*folderv1.Step{
		{Kind: &folderv1.Step_Delete{Delete: &folderv1.DeleteStep{Ids: []string{id(int(sc.tree) - 1)}}}},
		{Kind: &folderv1.Step_Update{Update: &folderv1.UpdateStep{
			Query: tagged, Patch: &folderv1.Patch{AddTags: []string{"checked"}},
		}}},
		{Kind: &folderv1.Step_Move{Move: &folderv1.RuleStep{From: from, To: to}}},
	}})
	match := reviewURL.FindStringSubmatch(fmt.Sprint(err))
	if match == nil {
		return "", fmt.Errorf("the plan did not become a proposal: %w", err)
	}
	return match[1], nil
}

func (sc *scene) approve(ctx context.Context, proposal string) (change string, err error) {
	shown, err := sc.admin.on(0).GetProposal(ctx, &folderv1.GetProposalRequest{Proposal: proposal})
	if err != nil {
		return "", err
	}
	approved, err := sc.admin.on(0).Approve(ctx, &folderv1.ApproveRequest{Proposal: proposal, Confirm: shown.GetConfirm()})
	return approved.GetOutcome().GetChange(), err
}

func (sc *scene) restart(ctx context.Context) (err error) {
	_ = sc.server.Process.Kill()
	_ = sc.server.Wait() // It reports the kill.
	if _, err = sc.serve(ctx); err == nil {
		sc.admin, err = sc.dial(1)
	}
	return err
}

var moreLink = regexp.MustCompile(`<a href="(\?[^"]+)"[^>]* data-more>`)

// timePages opens each page once and then once for each turn, and does the same with its last "Show more" link.
func (sc *scene) timePages(ctx context.Context, out *tabwriter.Writer, pages ...reviewPage) error {
	for _, p := range pages {
		if !strings.Contains(p.name, sc.Only) {
			continue
		}
		body, err := sc.timePage(ctx, out, p)
		links := moreLink.FindAllStringSubmatch(body, -1)
		if err == nil && links != nil && !strings.HasSuffix(p.address, "/undo") {
			path, _, _ := strings.Cut(p.address, "?")
			more := path + html.UnescapeString(links[len(links)-1][1])
			_, err = sc.timePage(ctx, out, reviewPage{"  more of it", p.token, more, `class="tree`})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func (sc *scene) timePage(ctx context.Context, out *tabwriter.Writer, p reviewPage) (body string, err error) {
	var times []time.Duration
	for range 1 + sc.Turns {
		start := time.Now()
		if body, err = sc.getPage(ctx, p); err != nil {
			return "", err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times[1:])
	first, middle := times[0].Milliseconds(), times[1+sc.Turns/2].Milliseconds()
	fmt.Fprintf(out, "%s\t%d\t%d\t%d\n", p.name, first, middle, (len(body)+999)/1000)
	return body, nil
}

func (sc *scene) getPage(ctx context.Context, p reviewPage) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+sc.addr+"/ui/"+p.address, nil)
	if err != nil {
		return "", err
	}
	request.AddCookie(&http.Cookie{Name: "folderd_token", Value: p.token})
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), cmp.Or(err, expect("the status", response.StatusCode, http.StatusOK),
		expect("that it has "+p.want, strings.Contains(string(body), p.want), true))
}
