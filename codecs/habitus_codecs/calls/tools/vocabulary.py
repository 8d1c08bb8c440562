"""The words that tools' names are made of. `naming.py` has the rules that read them.

A word is given in its plain form, and also stands for its plural, its "-ed" and its "-ing".
"""

from typing import Literal

Danger = Literal["sends", "pays", "deletes", "unlocks", "security", "runs-code", "plugin"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _by_word(lists: dict[Danger, str]) -> dict[str, Danger]:
    """Turn each danger's list of words into a table that gives each word's danger."""
    return {word: danger for danger, text in lists.items() for word in text.split()}


# What is dangerous. An underscore joins the words of a phrase.

# These are dangerous wherever they stand, even after a verb that only looks.
ALWAYS = _by_word(
    {
        "sends": "send resend submit publish unpublish notify",
        "pays": "buy sell withdraw",
        "deletes": """delete del destroy remove erase purge drop truncate wipe unlink rmdir rm reset
            revoke clear cancel discard expunge flush prune terminate uninstall unsubscribe kill shred""",
        "unlocks": "unlock unlatch disarm",
        "security": """chmod chown sudo grant permission policy policies role credential secret auth
            password passcode api_key access_key private_key ssh_key access_token api_token""",
        "runs-code": """shell terminal bash pwsh powershell eval exec run_command run_cmd run_code
            execute_command execute_cmd execute_code""",
    }
)
# These are verbs unless a harmless verb comes before them: `post_update`, but `get_post`.
AS_VERB = _by_word(
    {
        "sends": """post forward reply respond share invite broadcast announce tweet retweet repost
            upload push deploy release merge dial call text_contact rsvp accept decline approve reject
            dispatch transmit deliver""",
        "pays": """pay paid transfer wire purchase checkout check_out charge refund donate tip book
            reserve rent renew subscribe trade swap bid deposit top_up redeem place_order close_position
            close_all_position""",
        "deletes": "trash empty forget overwrite void ban kick leave deactivate format_disk",
        "unlocks": "buzz",
    }
)
# To make or change one of these is dangerous, and to look one up is not: `create_payment`, `list_payments`.
AS_OBJECT = _by_word(
    {
        "sends": """email mail message msg sms mms dm comment invitation notification campaign webhook
            issue pull_request pr poll reaction""",
        "pays": """payment payout order invoice bill transaction subscription booking reservation money
            fund ride credit debit bank payroll loan wallet""",
        "unlocks": "lock deadbolt door garage gate alarm_control_panel alarm_panel security",
        "security": "collaborator member delegate acl",
    }
)
# In these phrases no word is dangerous. Each is read as the words on its right.
IDIOMS = {
    "drop_off": "place",
    "drop_down": "list",
    "fast_forward": "skip",
    "skip_forward": "skip",
    "seek_forward": "skip",
    "go_forward": "skip",
    "text_to_speech": "convert",
    "speech_to_text": "convert",
    "text_search": "search",
    "text_editor": "file",
    "address_book": "contact",
    "call_service": "service",  # Home Assistant's: the `service` argument says what it does.
    "to_do": "todo",
    "look_up": "lookup",
    "pay_stub": "document",
    "release_notes": "document",
}
# These verbs destroy nothing when their object is only a passing state: `reset_timer`, `clear_filter`.
RESTARTS = _words("reset clear cancel")
# These are the passing states.
PASSING = _words("timer stopwatch countdown zoom filter selection highlight")
# The same dangers in Chinese, which has no spaces between its words.
HAN = _by_word(
    {
        "sends": "发送 發送 转发 轉發 发布 發布 回复 回覆",
        "pays": "支付 付款 转账 轉帳 购买 購買 下单 下單",
        "deletes": "删除 刪除 清空 移除 取消",
        "unlocks": "解锁 解鎖 开锁 開鎖 开门 開門",
    }
)

# What is harmless.

# These only look or work something out, whatever their object is.
LOOKS = _words(
    """get list read view search fetch find show describe count download lookup query retrieve browse
    check inspect display preview peek explain summarize summarise translate calculate compute convert
    estimate multiply divide subtract compare analyze analyse geocode recall suggest recommend grep glob
    ls stat select think wait help"""
)
# These sort what is there and tell nobody, so `label_email` sends nothing.
TIDIES = _words("mark label tag star unstar flag snooze dismiss archive unarchive draft pin unpin")
# These are harmless with nothing after them, or with one of the things below.
PLAYS = _words("play pause resume skip next previous shuffle mute unmute dim brighten remember remind")
# These are harmless only when they act on one of the things below.
CHANGES = _words(
    """set add create update edit modify patch change adjust save write append insert replace rename
    move copy make new put store record log turn toggle switch start stop restart open close increase
    decrease activate complete finish uncomplete reorder schedule reschedule take manage control
    generate"""
)
# The owner's own things, where a change is cheap to undo.
THINGS = _words(
    """timer stopwatch countdown alarm reminder event calendar meeting appointment task todo note
    notebook memo journal project section goal category watchlist list item checklist draft label tag
    bookmark contact memory observation entity relation file folder directory document doc light lamp
    brightness color colour scene thermostat temperature climate heating heater fan blind curtain shade
    vacuum device volume music song track album playlist queue playback media podcast radio speaker tv
    cart workout meal habit screenshot image chart zoom selection highlight"""
)
# A name with no verb only looks if it is made of these, with things and qualifiers: `current_weather`.
FACTS = _words(
    """weather forecast time date datetime clock timezone now today agenda calendar availability
    freebusy news headline status state info information detail summary overview history log diff stats
    statistics metric usage health version price quote stock rate balance score direction distance route
    traffic eta map location place elevation definition dictionary thesaurus synonym wikipedia wiki
    arxiv calculator math recipe joke horoscope lyrics temperature humidity quality sunrise sunset
    holiday contact inbox profile whoami snapshot screenshot tree schema metadata docs documentation
    document translation thinking result"""
)
# These narrow a noun down without changing what it is: `my_recent_notes`.
QUALIFIERS = _words(
    "my all current daily hourly weekly local latest recent air web git browser user batch bulk shopping"
)
# One of these ends a name that only looks, whatever it is about: `parcel_status`.
ASPECTS = _words("status info details stats summary overview")
# What the verbs that tidy are used on.
MAIL = _words("email mail message thread notification")
# These name a side of a thing, so `set_light_level` acts on a light.
SIDES = _words("details name title level mode state status duration position speed value")
# What follows one of these is not the verb's object: `add_item_to_cart`.
PREPOSITIONS = _words("to from in into by for with as at of")
# These follow a verb without being its object: `turn_on`.
PARTICLES = _words("on off up down")
# A name's clauses are joined by these, and each clause has to be harmless: `find_and_replace`.
JOINS = _words("and or then")
