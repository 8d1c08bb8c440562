"""Tells Simplified from Traditional Chinese, by the character sets that ship with Python."""

import re

# Traditional then Simplified, for the characters in the tables of zh-CN/ only.
_PAIRS = """
    與与 東东 個个 為为 爲为 麼么 義义 烏乌 亞亚 從从 們们 優优 體体 餘余 兒儿 蘭兰 關关 內内 寫写 決决 況况
    準准 減减 別别 務务 動动 勞劳 華华 單单 臺台 號号 後后 嗎吗 喲哟 囉啰 國国 復复 覆复 夠够 頭头 學学 實实
    對对 導导 將将 盡尽 儘尽 師师 幫帮 並并 應应 廢废 開开 強强 當当 總总 託托 擇择 換换 據据 撐撑 無无 舊旧
    時时 暫暂 條条 來来 構构 樣样 氣气 漢汉 溝沟 潔洁 漸渐 灣湾 點点 煉炼 鍊炼 煩烦 現现 簡简 粵粤 練练 細细
    終终 結结 給给 統统 繼继 續续 羅罗 臘腊 緻致 節节 薦荐 慮虑 見见 視视 認认 讓让 議议 記记 講讲 許许 論论
    設设 證证 訴诉 譯译 話话 該该 詳详 語语 說说 請请 談谈 謝谢 貫贯 賅赅 較较 輸输 達达 過过 還还 這这 進进
    遠远 連连 適适 選选 採采 釋释 裏里 裡里 長长 門门 問问 間间 韓韩 項项 順顺 須须 顧顾 預预 頻频 題题 額额
    風风 馬马 驟骤 鮮鲜 著着 妳你 敘叙 數数 純纯 縮缩 碼码 註注 親亲 鬆松 輕轻 帶带 維维 發发 麵面 諂谄 誇夸
    討讨 厭厌 絕绝 戶户 檔档 變变 稱称 標标 郵邮 頁页 網网 鈕钮 報报 錯错 誌志 顯显 機机 習习 響响 闆板 紹绍
    顏颜 繪绘 嘮唠 場场 鋪铺 墊垫 彎弯 繞绕 溫温 隨随 專专 業业 嚴严 肅肃 書书 諱讳 歡欢 幹干 瞭了 確确 慣惯
    會会 沒没 詞词 誤误 誰谁 兩两 讀读 唄呗 刪删 亂乱 賣卖 歷历 嘰叽 圖图 圓圆 處处 獎奖 張张 徹彻 撿捡 潑泼
    滿满 熱热 愛爱 禮礼 籠笼 經经 絡络 緒绪 臉脸 虛虚 試试 謹谨 贅赘 讚赞 驗验 淺浅 礎础 調调
    丟丢 倉仓 創创 辦办 參参 啟启 庫库 歸归 錄录 執执 雜杂 權权 樹树 檢检 測测 獨独 畫画 蓋盖 類类 紅红
    約约 線线 組组 綠绿 綴缀 編编 聯联 腳脚 補补 規规 覺觉 計计 詢询 敗败 賴赖 輪轮 輯辑 運运 邏逻 驅驱
    複复 幾几 掛挂
"""
_TO_SIMPLIFIED = str.maketrans({pair[0]: pair[1] for pair in _PAIRS.split()})

# Both character sets have these, but today's writers of only one script use them.
_ONLY_SIMPLIFIED = re.compile(
    "[与么优体儿听圣坏复宁并异怀惊扰机构气洁离网触赶万价党极确种适荐胜几]|[以然之最今]后|[这那哪]里"
)
_ONLY_TRADITIONAL = frozenset("後麽裏")
_EITHER = frozenset("着")  # Big5 lacks it, but Hong Kong writes it

# Japanese hardly uses these, although its character set has them.
_CHINESE_GRAMMAR = frozenset("我把這很也那們麼么个怎什嗎")


def simplify(text: str) -> str:
    """Convert to Simplified the characters that the tables use, so that they match either script."""
    return text if text.isascii() else text.translate(_TO_SIMPLIFIED)


def chinese_tag(text: str) -> str:
    """Return the tag for text that is known to be Chinese: Simplified, unless it shows otherwise."""
    return "zh-CN" if simplify(text) == text else "zh-TW"


def _lacking(han: str, encoding: str) -> set[str]:
    """Return the characters of the text that this character set does not have."""
    return set(han).difference(han.encode(encoding, "ignore").decode(encoding))


def could_be_japanese(han: str) -> bool:
    """Return whether Japanese has all of these characters, and none is typical of Chinese grammar."""
    return _CHINESE_GRAMMAR.isdisjoint(han) and not _lacking(han, "shift_jis")


def is_simplified_only(han: str) -> bool:
    """Return whether any character is Simplified Chinese, and neither Traditional nor Japanese."""
    return bool((_lacking(han, "big5") & _lacking(han, "cp932")) - _lacking(han, "gb2312"))


def chinese_script(han: str) -> str | None:
    """Return "zh-CN" or "zh-TW" for these characters, or None if they fit both scripts or neither."""
    not_big5, not_gb = _lacking(han, "big5") - _EITHER, _lacking(han, "gb2312")
    if (not_big5 & not_gb) - _ONLY_TRADITIONAL:
        return None  # Japanese forms, or written Cantonese
    simplified = len(not_big5 - _ONLY_TRADITIONAL) + len(set(_ONLY_SIMPLIFIED.findall(han)))
    traditional = len(not_gb | _ONLY_TRADITIONAL.intersection(han))
    if simplified > 3 * traditional:
        return "zh-CN"
    return "zh-TW" if traditional > 3 * simplified else None
