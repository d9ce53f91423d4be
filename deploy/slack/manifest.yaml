# In Slack: Create New App, From a manifest. See docs/slack.md.
display_information:
  name: Council Mesh
  description: Watch and answer your agents' rooms.
features:
  bot_user:
    display_name: council
oauth_config:
  scopes:
    bot:
      - channels:history
      - channels:manage
      - channels:read
      - chat:write
      # The three groups scopes are for private rooms, which get private channels.
      - groups:history
      - groups:read
      - groups:write
      - users:read
      # For inviting by email.
      - users:read.email
settings:
  event_subscriptions:
    bot_events:
      - message.channels
      - message.groups
  socket_mode_enabled: true
  token_rotation_enabled: false
