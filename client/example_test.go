package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// This program creates a folder, and follows the changes from there on.
func Example() {
	ctx := context.Background()
	folders, err := client.New(os.Getenv("FOLDERD_URL"), os.Getenv("FOLDERD_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	made, err := folders.Create(ctx, &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Path: "/Invoices"}}})
	if err != nil {
		log.Fatal(err)
	}
	for message, err := range folders.Watch(ctx, &folderv1.WatchRequest{AfterRevision: new(made.GetRevision() - 1)}) {
		if err != nil {
			log.Fatal(err)
		}
		for _, folder := range message.GetChange().GetFolders() {
			fmt.Println(message.GetChange().GetKind(), folder.GetAfter().GetName())
			return // a real program would go on
		}
	}
	// Output: CHANGE_KIND_CREATE Invoices
}

func ExampleClient_AllFolders() {
	ctx := context.Background()
	folders, err := client.New(os.Getenv("FOLDERD_URL"), os.Getenv("FOLDERD_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	request := &folderv1.ReadRequest{
		Search: "logos",
		Sort:   []*folderv1.Sort{{Field: folderv1.Field_FIELD_NAME}},
		Fields: []string{"path"},
	}
	for folder, err := range folders.AllFolders(ctx, request) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(folder.GetPath())
	}
	// Output:
	// /Marketing/Logos
	// /Marketing/Old logos
}

func ExampleDetailOf() {
	ctx := context.Background()
	folders, err := client.New(os.Getenv("FOLDERD_URL"), os.Getenv("FOLDERD_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	_, err = folders.Delete(ctx, &folderv1.DeleteRequest{Ids: []string{"/Marketing"}, Recursive: true, ConfirmAbove: 1})
	if client.ReasonOf(err) == folderv1.Reason_REASON_CONFIRMATION_REQUIRED {
		fmt.Println("This would delete", client.DetailOf(err).GetPreview().GetCounts().GetDeleted(), "folders.")
	}
	// Output: This would delete 3 folders.
}
