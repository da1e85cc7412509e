"""Messages to chat, paging, mail and webhooks, through Apprise in a process of its own."""
